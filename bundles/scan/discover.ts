import type { Dirent } from 'node:fs';
import { InputError } from '../../api/errors.js';
import { MAX_FOLDER_DEPTH } from '../limits.js';
import { compileGlob, hasWildcard } from './glob.js';
import { tidyPath, type SourceFolder } from './source-folder.js';

/** One bundle: its folder, and the file in it that stands in for `fleet.yaml`. */
export interface BundlePlace {
  readonly base?: string;
  readonly options?: string;
}

export interface Discovery {
  readonly places: { readonly base: string; readonly options?: string }[];
  /** The paths that gave no bundle, each with the reason. */
  readonly misses: string[];
}

/** In order of preference. */
export const OPTIONS_FILES = ['fleet.yaml', 'fleet.yml'];
const MAX_BUNDLES = 5000;

/** Each folder with a `fleet.yaml` is a bundle, and so is a listed folder with YAML that none of those covers. */
export function discover(source: SourceFolder, paths: readonly string[]): Discovery {
  const bases = new Set<string>();
  const misses: string[] = [];
  for (const path of paths.length > 0 ? paths : ['.']) {
    const folders = expand(source, tidyPath(path));
    const found = folders.flatMap((folder) => bundlesUnder(source, folder));
    for (const base of found) bases.add(base);
    if (found.length > 0) continue;
    const isFile = folders.length === 0 && source.realPath(tidyPath(path)) !== undefined;
    const cause = isFile
      ? 'is a file, not a folder'
      : folders.length > 0
        ? 'holds no fleet.yaml and no YAML file'
        : 'matches no folder';
    misses.push(`the path ${JSON.stringify(path)} ${cause}`);
  }
  if (bases.size > MAX_BUNDLES) throw new InputError(`over the limit of ${MAX_BUNDLES} bundles. Narrow the paths`);
  return { places: [...bases].map((base) => ({ base })), misses };
}

/** Each entry is exactly one bundle. */
export function discoverDriven(source: SourceFolder, entries: readonly BundlePlace[]): Discovery {
  const places = new Map<string, Discovery['places'][number]>();
  const misses: string[] = [];
  for (const entry of entries) {
    const place = { base: tidyPath(entry.base ?? ''), options: entry.options ? tidyPath(entry.options) : undefined };
    if (source.isFolder(place.base)) places.set(JSON.stringify(place), place);
    else misses.push(`the base ${JSON.stringify(entry.base)} is not a folder`);
  }
  return { places: [...places.values()], misses };
}

function expand(source: SourceFolder, pattern: string): string[] {
  let folders = ['.'];
  for (const part of pattern.split('/')) {
    const matches = hasWildcard(part) ? compileGlob(part) : undefined;
    folders = folders.flatMap((folder) => {
      const entries = matches && source.list(folder).filter((entry) => !entry.isFile() && entry.name !== '.git');
      const names = entries?.map(({ name }) => name).filter((name) => matches?.(name)) ?? [part];
      return names.map((name) => tidyPath(folder, name)).filter((path) => source.isFolder(path));
    });
  }
  return folders;
}

/** Fleet passes over a `Fleet.yaml`, and so deploys the folder without its namespace, targets or gates. */
function refuseMiscased(source: SourceFolder, folder: string, entries: readonly Dirent[]): void {
  for (const entry of entries) {
    if (!entry.isFile() || !OPTIONS_FILES.includes(entry.name.toLowerCase())) continue;
    const file = tidyPath(folder, entry.name);
    // Other projects have a kind called Fleet, and a manifest may be named after it.
    if (!/^kind:/m.test(source.read(file).toString()))
      throw new InputError(`${file} is not read under this name. Rename it to fleet.yaml`);
  }
}

function bundlesUnder(source: SourceFolder, top: string): string[] {
  const found: string[] = [];
  /** Says whether the folder holds YAML that belongs to no bundle yet. Hidden files never go into one. */
  function visit(folder: string, depth: number): boolean {
    if (depth > MAX_FOLDER_DEPTH)
      throw new InputError(`${top} is over the limit of ${MAX_FOLDER_DEPTH} levels of folders`);
    const entries = source.list(folder);
    const isBundle = entries.some((entry) => OPTIONS_FILES.includes(entry.name) && !entry.isDirectory());
    if (isBundle) found.push(folder);
    else refuseMiscased(source, folder, entries);
    let loose = false;
    for (const entry of entries) {
      if (entry.name === '.git') continue;
      const holdsYaml = entry.isDirectory()
        ? visit(tidyPath(folder, entry.name), depth + 1)
        : /\.ya?ml$/.test(entry.name);
      loose ||= holdsYaml && !entry.name.startsWith('.');
    }
    return loose && !isBundle;
  }
  return visit(top, 0) ? [top, ...found] : found;
}
