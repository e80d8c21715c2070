import type { Toleration } from '../../api/cluster.js';
import { goJson } from '../../api/go-json.js';
import { compareBytes } from '../../api/order.js';
import { isRecord } from '../../api/records.js';

const TEXT_FIELDS = ['key', 'value', 'operator', 'effect'] as const;

function compareTolerations(a: Toleration, b: Toleration): number {
  const byText = TEXT_FIELDS.map((field) => compareBytes(a[field] ?? '', b[field] ?? '')).find(Boolean);
  const [left = -Infinity, right = -Infinity] = [a.tolerationSeconds, b.tolerationSeconds];
  return byText ?? (left === right ? 0 : left < right ? -1 : 1);
}

/** A sorted copy. Empty text is dropped, so that two tolerations which sort as equal are also written alike. */
export function sortedTolerations(tolerations: readonly Toleration[] = []): Toleration[] {
  return tolerations
    .map((toleration): Toleration => Object.fromEntries(Object.entries(toleration).filter(([, value]) => value !== '')))
    .sort(compareTolerations);
}

/** A copy with the lists at every depth sorted. For settings such as affinity, in which no order means anything. */
export function withSortedLists(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withSortedLists).sort((a, b) => compareBytes(goJson(a), goJson(b)));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withSortedLists(item)]));
}
