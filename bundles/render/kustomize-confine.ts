import { posix } from 'node:path';
import { InputError } from '../../api/errors.js';
import { isRecord } from '../../api/records.js';
import { parseDocument, toYaml } from '../../api/yaml.js';
import { locate, textOf } from './manifests.js';

type Files = ReadonlyMap<string, Buffer>;
type Path = readonly PropertyKey[];

const FILE_NAMES = ['kustomization.yaml', 'kustomization.yml', 'Kustomization'];
/** Kustomize tries an entry as a git or HTTP address before it looks on disk. */
const REMOTE = /^([a-z][a-z0-9+.-]*:|[^/]*@|github\.com\b)/i;
const MAX_DEPTH = 64;

/** The fields that name a folder or a file, in lower case, as kustomize ignores the case of keys. */
const BASES = /^(resources|bases|components)$/;
const PLUGINS = /^(generators|transformers|validators)$/;
const FILES = new RegExp(
  '^(crds|configurations|patchesstrategicmerge|(patches|patchesjson6902|replacements|openapi)\\.path' +
    '|(configmap|secret)generator\\.(files|envs?))$',
);
const PLUGIN_FILES = /^(paths?|files|envs?|targetfilepath|replacements\.path)$/;

export interface Confined {
  /** Every file that the build may read. Kustomizations are written anew, so kustomize sees just what was checked. */
  readonly needed: Map<string, Buffer>;
  readonly pluginFolders: { dir: string; usedIn: string }[];
}

export function readKustomization(files: Files, file: string, mayBeEmpty = false) {
  const document = parseDocument(textOf(files.get(file)!, file), file, { largeIntegers: 'bigint' });
  const fields = document?.value ?? {};
  const says = ([key, value]: [string, unknown]) => value !== null && key !== 'apiVersion' && key !== 'kind';
  if (!isRecord(fields) || !(mayBeEmpty || Object.entries(fields).some(says))) {
    throw new InputError(`${file}:${document?.line ?? 1}: a kustomization must be a map that lists its resources`);
  }
  return { fields, placeOf: (path: Path) => `${file}:${document?.lineOf(path) ?? 1}` };
}

/**
 * Follows every reference from the kustomization in `root`. Kustomize itself would clone remote bases, download
 * files and read folders anywhere on this machine, so each must be found inside the bundle.
 */
export function confine(files: Files, root: string): Confined {
  const result: Confined = { needed: new Map(), pluginFolders: [] };
  const visited = new Set<string>();
  const need = (path: string) => result.needed.has(path) || result.needed.set(path, files.get(path)!);

  function visit(dir: string, place: string, ancestors: readonly string[]): void {
    if (ancestors.includes(dir)) throw new InputError(`${place}: ${dir} includes itself. Break the cycle`);
    if (ancestors.length > MAX_DEPTH) throw new InputError(`${place}: bases are nested over ${MAX_DEPTH} deep`);
    if (visited.has(dir)) return;
    visited.add(dir);
    const [file, rival] = FILE_NAMES.map((name) => posix.join(dir, name)).filter((name) => files.has(name));
    if (!file) throw missing(place, dir, 'is neither a file of the bundle nor a folder with a kustomization.yaml');
    if (rival) throw new InputError(`${file}: ${rival} is in the same folder. Remove one of them`);

    const { fields, placeOf } = readKustomization(files, file);
    // Kustomize's own sorting would be undone by the install order, except within a kind, where file order counts.
    const order = dir === root && { sortOptions: { order: 'fifo' } };
    result.needed.set(file, Buffer.from(toYaml({ ...order, ...fields })));
    for (const { field, text, path } of textsIn(fields)) {
      const at = () => placeOf(path);
      const inline = text.includes('\n') || text.startsWith('{');
      if (/^helm(charts|chartinflationgenerator)\./.test(field)) {
        throw new InputError(`${at()}: Kustomize cannot render charts here. Use helm.chart in fleet.yaml`);
      } else if (FILES.test(field)) {
        if (field === 'patchesstrategicmerge' && inline) refuseRemote(text, at());
        else if (text) need(fileAt(files, dir, sourceOf(field, text), at()));
      } else if (PLUGINS.test(field) && inline) {
        refuseRemote(text, at());
        checkPlugins(valuesOf(Buffer.from(text), at()), files, dir, at()).forEach(need);
      } else if (BASES.test(field) || PLUGINS.test(field)) {
        const target = resolve(dir, text, at());
        if (files.has(target)) need(target);
        else visit(target, at(), [...ancestors, dir]);
        if (!PLUGINS.test(field)) continue;
        if (files.has(target)) checkPlugins(valuesOf(files.get(target)!, target), files, dir, target).forEach(need);
        else result.pluginFolders.push({ dir: target, usedIn: dir });
      }
    }
  }
  visit(root, root, []);
  return result;
}

/** Refuses all but built-in generators and transformers. Returns the files that their settings name. */
export function checkPlugins(plugins: readonly unknown[], files: Files, dir: string, place: string): string[] {
  return plugins.flatMap((plugin) => {
    if (!isRecord(plugin) || plugin.apiVersion !== 'builtin' || /^Helm|List$/.test(String(plugin.kind))) {
      throw new InputError(`${place}: Kustomize plugins are not run. Only built-in generators and transformers are`);
    }
    const named = textsIn(plugin).filter(({ field, text }) => text && PLUGIN_FILES.test(field));
    return named.flatMap(({ field, text }) => {
      if (field !== 'paths' || !text.includes('\n')) return fileAt(files, dir, sourceOf(field, text), place);
      refuseRemote(text, place);
      return [];
    });
  });
}

const valuesOf = (bytes: Buffer, file: string) => locate(bytes, file).map(({ value }) => value);

/** A generator's file may be written as `key=path`. */
const sourceOf = (field: string, text: string) => (field.endsWith('files') ? text.slice(text.indexOf('=') + 1) : text);

/** Every scalar as text, with its field: the keys that lead to it, folded as Go does and without list positions. */
function textsIn(value: unknown, path: Path = [], field = ''): { field: string; text: string; path: Path }[] {
  if (Array.isArray(value)) return value.flatMap((item, index) => textsIn(item, [...path, index], field));
  if (!isRecord(value)) return value === null ? [] : [{ field, text: String(value), path }];
  const below = (key: string) => `${field}${field && '.'}${key.toUpperCase().toLowerCase()}`;
  return Object.entries(value).flatMap(([key, item]) => textsIn(item, [...path, key], below(key)));
}

/** Text that holds a patch or a plugin starts with `key: `, which no address does. */
function refuseRemote(text: string, place: string): void {
  if (!REMOTE.test(/^\S*/.exec(text)![0]) || /^\w+:\s/.test(text)) return;
  throw new InputError(`${place}: remote bases and files are not fetched. Copy this one into the bundle`);
}

function resolve(dir: string, entry: string, place: string): string {
  refuseRemote(entry, place);
  const path = posix.join(dir, entry).replace(/\/$/, '');
  if (entry.startsWith('/') || /^\.\.(\/|$)/.test(path)) {
    throw new InputError(`${place}: ${entry} is outside the bundle. Move fleet.yaml up, and set kustomize.dir`);
  }
  return path;
}

function fileAt(files: Files, dir: string, entry: string, place: string): string {
  const path = resolve(dir, entry, place);
  if (!files.has(path)) throw missing(place, path, 'is not a file of the bundle');
  return path;
}

function missing(place: string, path: string, cause: string): InputError {
  const hidden = /(^|\/)\.[^/]/.test(path);
  const remedy = hidden ? 'Names that start with a dot are left out, so rename it' : 'Check the path and .fleetignore';
  return new InputError(`${place}: ${path} ${cause}. ${remedy}`);
}
