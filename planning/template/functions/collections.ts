import { fail, identityOf, isTruthy, sortedEntries, type Dict, type Value } from '../value.js';
import { display } from '../format.js';
import type { Budget } from '../budget.js';
import {
  any,
  deep,
  deepDict,
  deepList,
  dict,
  expected,
  fn,
  int,
  list,
  lookup,
  text,
  variadic,
  type Library,
} from './signature.js';
import { cutBytes } from './strings.js';

function length(value: Value): number {
  if (typeof value === 'string') return Buffer.byteLength(value);
  return Array.isArray(value)
    ? value.length
    : value instanceof Map
      ? value.size
      : expected('a string, list or map', value);
}

function index([start = null, ...keys]: readonly Value[], budget: Budget): Value {
  return keys.reduce<Value>((value, key) => {
    if (value instanceof Map) return value.get(text(key, budget)) ?? null;
    if (!Array.isArray(value)) expected('a list or map', value);
    const item = value[int(key, budget)];
    return item === undefined ? fail('the position is outside the list') : item;
  }, start);
}

function slice(value: Value, [start = 0, end]: number[]): Value {
  if (typeof value === 'string') return cutBytes(value, start, end);
  if (!Array.isArray(value)) expected('a list or string', value);
  if (start < 0 || start > (end ?? value.length) || (end ?? 0) > value.length) fail('the range is outside the list');
  return value.slice(start, end);
}

function dig(args: readonly Value[], budget: Budget): Value {
  if (args.length < 3) fail('takes keys, a default and a map');
  let value: Value | undefined = args.at(-1) ?? null;
  for (const key of args.slice(0, -2)) {
    value = lookup(value, budget).get(text(key, budget));
    if (value === undefined) return args.at(-2) ?? null;
  }
  return value;
}

function chunk<T>(size: number, items: T[]): T[][] {
  if (size < 1) fail('the size must be at least 1');
  return Array.from({ length: Math.ceil(items.length / size) }, (_, at) => items.slice(at * size, (at + 1) * size));
}

function without(items: Value[], unwanted: Value[]): Value[] {
  const identities = new Set(unwanted.map(identityOf));
  return items.filter((item) => !identities.has(identityOf(item)));
}

/** Changes `target`, as Sprig does. Without `overwrite`, only empty values are replaced. */
function mergeInto(target: Dict, source: Dict, overwrite: boolean): Dict {
  for (const [key, value] of source) {
    const old = target.get(key) ?? null;
    if (old instanceof Map && value instanceof Map) mergeInto(old, value, overwrite);
    else if (overwrite || (!isTruthy(old) && value !== null)) target.set(key, value);
  }
  return target;
}

/** Sources are copied first, so that one which shares a map with the target cannot grow while it is read. */
const merger = (overwrite: boolean) =>
  variadic([lookup], deepDict, (target, sources) =>
    sources.map((source) => copy(source) as Dict).reduce((into, source) => mergeInto(into, source, overwrite), target),
  );

function copy(value: Value): Value {
  if (Array.isArray(value)) return value.map(copy);
  return value instanceof Map ? new Map([...value].map(([key, item]) => [key, copy(item)])) : value;
}

const sized = (value: Value, budget: Budget) => (typeof value === 'string' ? text(value, budget) : value);

export const collections: Library = {
  len: fn([sized], (value) => BigInt(length(value))),
  index,
  slice: variadic([sized], int, slice),
  list: variadic([], any, (items) => items),
  tuple: variadic([], any, (items) => items),
  first: fn([list], (items) => items[0] ?? null),
  last: fn([list], (items) => items.at(-1) ?? null),
  rest: fn([list], (items) => items.slice(1)),
  initial: fn([list], (items) => items.slice(0, -1)),
  append: fn([list, any], (items, item) => [...items, item]),
  prepend: fn([list, any], (items, item) => [item, ...items]),
  concat: variadic([], list, (lists) => lists.flat()),
  reverse: fn([list], (items) => items.toReversed()),
  compact: fn([list], (items) => items.filter(isTruthy)),
  uniq: fn([deepList], (items) => [...new Map(items.map((item) => [identityOf(item), item])).values()]),
  without: variadic([deepList], deep, without),
  has: fn(
    [deep, (items, budget) => deepList(items ?? [], budget)],
    (item, items) => without(items, [item]).length < items.length,
  ),
  chunk: fn([int, list], chunk),
  dict: (args, budget) =>
    new Map(chunk(2, [...args]).map(([key = null, value = '']) => [display(deep(key, budget)), value])),
  get: fn([lookup, text], (map, key) => (map.has(key) ? (map.get(key) ?? null) : '')),
  set: fn([lookup, text, any], (map, key, value) => map.set(key, value)),
  unset: fn([lookup, text], (map, key) => (map.delete(key), map)),
  hasKey: fn([lookup, text], (map, key) => map.has(key)),
  dig,
  pluck: variadic([text], lookup, (key, maps) => maps.filter((map) => map.has(key)).map((map) => map.get(key) ?? null)),
  // Sprig's order is random here, which would change the deployment on every pass.
  keys: variadic([], dict, (maps) => maps.flatMap((map) => [...map.keys()].sort())),
  values: fn([dict], (map) => sortedEntries(map).map(([, value]) => value)),
  pick: variadic(
    [lookup],
    text,
    (map, keys) => new Map(keys.filter((key) => map.has(key)).map((key) => [key, map.get(key) ?? null])),
  ),
  omit: variadic([dict], text, (map, keys) => keys.reduce((rest, key) => (rest.delete(key), rest), new Map(map))),
  merge: merger(false),
  mergeOverwrite: merger(true),
  deepCopy: fn([deep], copy),
};
