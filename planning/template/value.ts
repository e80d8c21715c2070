import { compareBytes } from '../../api/order.js';
import { isRecord } from '../../api/records.js';

export const MAX_DEPTH = 100;

/** What a template computes with. As in Go, integers (bigint) and floats (number) are different types. */
export type Value = null | boolean | string | bigint | number | Value[] | Dict;
export type Dict = Map<string, Value>;

/** The message never holds a value: values may be secrets, and it ends up in status. */
export class TemplateError extends Error {
  override readonly name = 'TemplateError';
  line?: number;
}

export function fail(message: string): never {
  throw new TemplateError(message);
}

export function fromJson(json: unknown, depth = 0): Value {
  if (depth > MAX_DEPTH) fail(`data is nested deeper than ${MAX_DEPTH} levels`);
  if (Array.isArray(json)) return json.map((item) => fromJson(item, depth + 1));
  if (isRecord(json)) return new Map(Object.entries(json).map(([key, item]) => [key, fromJson(item, depth + 1)]));
  return (json ?? null) as Value;
}

export function typeName(value: Value): string {
  if (value === null) return 'a missing value';
  if (typeof value === 'object') return Array.isArray(value) ? 'a list' : 'a map';
  return typeof value === 'bigint' ? 'an integer' : typeof value === 'number' ? 'a float' : `a ${typeof value}`;
}

export function isTruthy(value: Value): boolean {
  if (Array.isArray(value)) return value.length > 0;
  return value instanceof Map ? value.size > 0 : Boolean(value);
}

export function isNumeric(value: Value): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
}

export function sortedEntries(dict: Dict): [string, Value][] {
  return [...dict].sort(([a], [b]) => compareBytes(a, b));
}

/** A text that is the same for two values exactly when they are deeply equal. */
export function identityOf(value: Value): string {
  if (Array.isArray(value)) return `[${value.map(identityOf).join()}]`;
  if (value instanceof Map) return `{${sortedEntries(value).map(identityOf).join()}}`;
  return typeof value === 'bigint' ? `${value}n` : JSON.stringify(value);
}
