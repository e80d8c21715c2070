import { getOwn, isRecord, setOwn } from '../api/records.js';

export type Values = Record<string, unknown>;

/**
 * Maps merge at every depth; anything else in `overlay` wins, null included, since Helm reads that as "drop the chart's
 * default". Neither input is changed, and the result shares their untouched parts.
 */
export function mergeValues(base: Readonly<Values> = {}, overlay: Readonly<Values> = {}): Values {
  const merged = { ...base };
  for (const [key, value] of Object.entries(overlay)) {
    const old = getOwn(merged, key);
    setOwn(merged, key, isRecord(old) && isRecord(value) ? mergeValues(old, value) : value);
  }
  return merged;
}
