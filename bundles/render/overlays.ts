import { posix } from 'node:path';
import { InputError } from '../../api/errors.js';
import { locate, type Located } from './manifests.js';
import { applyPatches, type PatchJob } from './patches.js';

/** A file after overlays. */
export interface Source {
  /** Where it was written: under `overlays/`, when an overlay replaced it. */
  readonly origin: string;
  readonly bytes: Buffer;
  /** Stands in for `bytes` once a patch has been applied. */
  readonly patched?: readonly Located[];
}

export function documentsOf({ origin, bytes, patched }: Source): readonly Located[] {
  return patched ?? locate(bytes, origin);
}

/** Applies the named overlays in order, and leaves out the `overlays/` folder itself. */
export async function applyOverlays(
  files: ReadonlyMap<string, Buffer>,
  overlays: readonly string[],
): Promise<Map<string, Source>> {
  const all = [...files].map(([origin, bytes]) => ({ origin, bytes }));
  const result = new Map<string, Source>(all.map((source) => [source.origin, source]));
  for (const overlay of overlays) {
    const folder = posix.join('overlays', overlay, '/');
    const own = all.filter(({ origin }) => origin.startsWith(folder));
    if (own.length === 0 || folder === 'overlays/') throw unknownOverlay(overlay, [...files.keys()]);

    const patches = new Map<string, Source>();
    for (const source of own) {
      const name = source.origin.slice(folder.length);
      const base = name.replace(/_patch\.([^/]*)$/, '.$1');
      (base === name ? result : patches).set(base, source);
    }
    const jobs = [...patches].flatMap(([name, patch]) => jobFor(name, result.get(name), patch));
    const values = await applyPatches(jobs);
    jobs.forEach(({ name, base, origin }, index) => {
      const value = values[index];
      const placeOf: Located['placeOf'] = (path) => `${base.placeOf(path)} (patched by ${origin})`;
      result.set(name, { ...result.get(name)!, patched: value === undefined ? [] : [{ value, placeOf }] });
    });
  }
  return new Map([...result].filter(([name]) => !name.startsWith('overlays/')));
}

function jobFor(
  name: string,
  target: Source | undefined,
  source: Source,
): (PatchJob & { name: string; origin: string })[] {
  const { origin } = source;
  if (!target) throw new InputError(`${origin}: there is no ${name} to patch. Rename the patch after its base file`);
  const [patch, secondPatch] = documentsOf(source);
  if (secondPatch) throw new InputError(`${secondPatch.placeOf([])}: a patch file may hold only one document`);
  if (!patch) return [];
  const [base, second] = documentsOf(target);
  if (!base) throw new InputError(`${origin}: ${target.origin} is empty, so there is nothing to patch`);
  if (second) {
    throw new InputError(
      `${second.placeOf([])}: a second document starts here, but ${origin} can patch only a file with one. ` +
        'Give each object its own file',
    );
  }
  return [{ name, origin, base, patch }];
}

function unknownOverlay(overlay: string, names: readonly string[]): InputError {
  const known = [...new Set(names.flatMap((name) => /^overlays\/([^/]+)\//.exec(name)?.[1] ?? []))];
  const remedy = known.length > 0 ? `The overlays are: ${known.slice(0, 20).join(', ')}` : 'Add it, or remove the name';
  return new InputError(`yaml.overlays: the bundle has no files in overlays/${overlay}/. ${remedy}`);
}
