import { isDeepStrictEqual } from 'node:util';
import { structuredPatch } from 'diff';
import { ANNOTATION, LABEL } from '../../api/keys.js';
import type { Manifest } from '../../api/object.js';
import { getOwn, isRecord } from '../../api/records.js';
import { toYaml } from '../../api/yaml.js';
import { identityOf } from '../../bundles/render/manifests.js';
import type { ObjectDiff } from './report.js';

/** Finding the shortest diff takes quadratic time, so past this many changed lines all are shown as changed. */
const MAX_EDIT_LENGTH = 2000;
const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** What changes between two renders, with the values of Secrets masked. */
export function diffObjects(before: readonly Manifest[], after: readonly Manifest[]): ObjectDiff[] {
  const old = new Map(before.map((object) => [titleOf(object), object]));
  const next = new Map(after.map((object) => [titleOf(object), object]));
  const diffs: ObjectDiff[] = [];
  for (const [object, now] of next) {
    const was = old.get(object);
    if (isDeepStrictEqual(was, now)) continue;
    const diff = diffValues(was && forShow(was, now, 'before'), forShow(now, was, 'after'));
    if (diff) diffs.push({ action: was ? 'change' : 'add', object, diff });
  }
  for (const object of old.keys()) if (!next.has(object)) diffs.push({ action: 'remove', object, diff: '' });
  return diffs;
}

function titleOf(object: Manifest): string {
  const hook = object.metadata.annotations?.['helm.sh/hook'];
  return hook ? `${identityOf(object)} (${hook} hook)` : identityOf(object);
}

export function diffValues(before: unknown, after: unknown): string {
  const [old = '', next = ''] = [before, after].map((value) => (value ? toYaml(value, { sortKeys: true }) : ''));
  const patch = old && structuredPatch('', '', old, next, '', '', { context: 2, maxEditLength: MAX_EDIT_LENGTH });
  if (patch) return patch.hunks.map(({ lines }) => `${lines.join('\n')}\n`).join('@@\n');
  const marked = (sign: string, text: string) => (text ? text.replace(/[^\n]*\n/g, `${sign}$&`) : '');
  return marked('-', old) + marked('+', next);
}

/** Without the marks that every object gets. A Secret shows only which of its values differ from `other`'s. */
function forShow(object: Manifest, other: Manifest | undefined, side: string): unknown {
  const { labels: allLabels, annotations: allAnnotations, ...metadata } = object.metadata;
  const { [LABEL.setHash]: _hash, ...labels } = allLabels ?? {};
  const { [ANNOTATION.setId]: _id, [LAST_APPLIED]: _copy, ...annotations } = allAnnotations ?? {};
  const maps = Object.entries({ labels, annotations }).filter(([, map]) => Object.keys(map).length > 0);
  const shown: Record<string, unknown> = { ...object, metadata: { ...metadata, ...Object.fromEntries(maps) } };
  if (object.kind !== 'Secret') return shown;

  const mask = (value: unknown, rival: unknown) =>
    rival === undefined || isDeepStrictEqual(value, rival) ? '***' : `*** (${side})`;
  // A misspelt field holds secrets as well, so only the fields known to be harmless are spared.
  for (const [field, value] of Object.entries(shown)) {
    if (['apiVersion', 'kind', 'metadata', 'type', 'immutable'].includes(field)) continue;
    const rivals = other?.[field];
    const rivalOf = (key: string) => (isRecord(rivals) ? getOwn(rivals, key) : undefined);
    shown[field] = isRecord(value)
      ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, mask(item, rivalOf(key))]))
      : mask(value, rivals);
  }
  return shown;
}

/** The paths at which two sets of values differ. It names no value. */
export function changedPaths(before: unknown, after: unknown, path = ''): string[] {
  if (!isRecord(before) || !isRecord(after)) return isDeepStrictEqual(before, after) ? [] : [path];
  const keys = [...new Set([...Object.keys(before), ...Object.keys(after)])].sort();
  return keys.flatMap((key) => changedPaths(getOwn(before, key), getOwn(after, key), path ? `${path}.${key}` : key));
}
