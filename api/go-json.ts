import { compareBytes } from './order.js';

/**
 * How Go writes a struct: its fields in order, each with a rule.
 * - `omitEmpty`: left out when it is unset, `''`, `0`, `false`, or an empty list or map.
 * - `pointer`: left out only when unset.
 * - `required`: a string that is written even when unset.
 * - a nested layout: a struct that is left out only when unset, or a list of structs that is left out when empty.
 */
export interface Layout {
  readonly [field: string]: 'omitEmpty' | 'pointer' | 'required' | Layout;
}

/** The bytes that Go's `json.Marshal` gives. Without a layout, objects count as maps and have their keys sorted. */
export function goJson(value: unknown, layout?: Layout): string {
  // These characters can only occur inside strings, so one pass over the finished text is enough.
  return write(value, layout).replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function write(value: unknown, layout?: Layout): string {
  if (value === null || typeof value !== 'object') return JSON.stringify(value ?? null);
  if (Array.isArray(value)) return `[${value.map((item) => write(item, layout)).join(',')}]`;
  const object = value as Record<string, unknown>;
  return `{${(layout ? structMembers(object, layout) : mapMembers(object)).join(',')}}`;
}

function mapMembers(map: Record<string, unknown>): string[] {
  return Object.keys(map)
    .filter((key) => map[key] !== undefined)
    .sort(compareBytes)
    .map((key) => `${JSON.stringify(key)}:${write(map[key])}`);
}

function structMembers(struct: Record<string, unknown>, layout: Layout): string[] {
  const members: string[] = [];
  for (const field in layout) {
    const rule = layout[field];
    const value = struct[field] ?? (rule === 'required' ? '' : undefined);
    if (value === undefined) continue;
    const nested = typeof rule === 'object' ? rule : undefined;
    if ((rule === 'omitEmpty' || (nested && Array.isArray(value))) && isEmpty(value)) continue;
    members.push(`"${field}":${write(value, nested)}`);
  }
  return members;
}

function isEmpty(value: unknown): boolean {
  return !value || (typeof value === 'object' && Object.keys(value).length === 0);
}
