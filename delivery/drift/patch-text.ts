import { compareBytes } from '../../api/order.js';
import { isRecord } from '../../api/records.js';
import type { Patch } from './compare.js';

const MAX_TEXT = 1024;
const MAX_VALUE = 200;
const HIDDEN = '(hidden)';
const CUT = '(too long to show)';

/** Charts put passwords in variables, and a change to any field of a container has the patch repeat them all. */
function withoutValues(env: unknown): unknown {
  if (!Array.isArray(env)) return env;
  return env.map((item: unknown) => (isRecord(item) && 'value' in item ? { ...item, value: HIDDEN } : item));
}

function shown(value: unknown, depth: number, secret: boolean): unknown {
  if (!isRecord(value) && secret) return HIDDEN;
  if (typeof value === 'string') return value.length > MAX_VALUE ? CUT : value;
  if (typeof value !== 'object' || value === null) return value;
  if (depth === 0) return CUT;
  if (Array.isArray(value)) return value.map((item) => shown(item, depth - 1, secret));
  const fields = Object.entries(value).sort(([a], [b]) => compareBytes(a, b));
  return Object.fromEntries(
    fields.map(([key, field]) => [key, shown(key === 'env' ? withoutValues(field) : field, depth - 1, secret)]),
  );
}

/** A patch as it appears in status: valid JSON of bounded size. With `secret`, it names fields and holds no values. */
export function patchText(patch: Patch, secret: boolean): string {
  for (let depth = 12; depth > 0; depth--) {
    const text = JSON.stringify(shown(patch, depth, secret));
    if (text.length <= MAX_TEXT) return text;
  }
  return '{}';
}
