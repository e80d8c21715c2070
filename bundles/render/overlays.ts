import { posix } from 'node:path';
import { InputError } from '../../api/errors.js';
import { locate, type Located } from './manifests.js';
import { patched } from './patches.js';

/** A file after overlays. */
export interface Source {
  /** Where it was written: under `overlays/`, when an overlay replaced it. */
  readonly origin: string;
  readonly bytes: Buffer;
  /** Stands in for `bytes` once a patch has been applied. */
  readonly patched?: readonly Located[];
}

export function documentsOf(source: Source): readonly Located[] {
  return source.patched ?? locate(source.bytes, source.origin);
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
    // All are awaited before any failure is thrown, so that the same one is reported each time.
    const outcomes = await Promise.allSettled(
      [...patches].map(async ([name, patch]) => result.set(name, await withPatch(name, result.get(name), patch))),
    );
    for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
  }
  return new Map([...result].filter(([name]) => !name.startsWith('overlays/')));
}

async function withPatch(name: string, target: Source | undefined, source: Source): Promise<Source> {
  const { origin } = source;
  if (!target) throw new InputError(`${origin}: there is no ${name} to patch. Rename the patch after its base file`);
  const [patch, secondPatch] = documentsOf(source);
  if (secondPatch) throw new InputError(`${secondPatch.placeOf([])}: a patch file may hold only one document`);
  if (!patch) return target;
  const [base, second] = documentsOf(target);
  if (!base) throw new InputError(`${origin}: ${target.origin} is empty, so there is nothing to patch`);
  if (second) {
    throw new InputError(
      `${second.placeOf([])}: a second document starts here, but ${origin} can patch only a file with one. ` +
        'Give each object its own file',
    );
  }
  const placeOf: Located['placeOf'] = (path) => `${base.placeOf(path)} (patched by ${origin})`;
  return { ...target, patched: [{ value: await patched({ base, patch }), placeOf }] };
}

function unknownOverlay(overlay: string, names: readonly string[]): InputError {
  const known = [...new Set(names.flatMap((name) => /^overlays\/([^/]+)\//.exec(name)?.[1] ?? []))];
  const remedy = known.length > 0 ? `The overlays are: ${known.slice(0, 20).join(', ')}` : 'Add it, or remove the name';
  return new InputError(`yaml.overlays: the bundle has no files in overlays/${overlay}/. ${remedy}`);
}
