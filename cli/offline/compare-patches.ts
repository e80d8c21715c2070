import type { ComparePatch } from '../../api/options.js';
import { compareBytes } from '../../api/order.js';
import { isRecord } from '../../api/records.js';
import type { ModifiedStatus, ResourceKey } from '../../api/status.js';

const identity = ({ apiVersion, kind, namespace, name }: ResourceKey) => [apiVersion, kind, namespace, name].join('|');

/** The existing `comparePatches`, with a `remove` added for each field that has drifted. */
export function ignoringDrift(existing: readonly ComparePatch[], modified: readonly ModifiedStatus[]): ComparePatch[] {
  const patches = structuredClone([...existing]);
  for (const { apiVersion, kind, namespace, name, patch = '' } of modified) {
    const key = { apiVersion, kind, ...(namespace && { namespace }), name };
    const paths = pathsIn(patch);
    if (paths.length === 0) console.error(`warning: ${kind} ${name}: the status does not say which fields differ`);
    for (const path of paths) {
      let entry = patches.find((other) => identity(other) === identity(key));
      if (!entry) patches.push((entry = { ...key }));
      const operations = (entry.operations ??= []);
      if (!operations.some((known) => known.op === 'remove' && known.path === path))
        operations.push({ op: 'remove', path });
    }
  }
  return patches.sort((a, b) => compareBytes(identity(a), identity(b)));
}

/** The JSON pointers of the fields that a merge patch sets. A patch that was cut short gives none. */
function pathsIn(patch: string): string[] {
  function leaves(value: unknown, path: string): string[] {
    const keys = isRecord(value) ? Object.keys(value).sort() : [];
    if (!isRecord(value) || keys.length === 0) return path ? [path] : [];
    return keys.flatMap((key) => leaves(value[key], `${path}/${key.replaceAll('~', '~0').replaceAll('/', '~1')}`));
  }
  try {
    return leaves(JSON.parse(patch), '');
  } catch {
    return [];
  }
}
