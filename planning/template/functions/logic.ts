import { print, printf } from '../format.js';
import { fail, identityOf, isNumeric, isTruthy, typeName, type Value } from '../value.js';
import { any, bool, deep, fn, shown, text, variadic, type Library } from './signature.js';

/** Unlike in Go, integers and floats compare: a Cluster's templateValues hold only floats. */
function compare(a: Value, b: Value): number {
  if (typeof a === 'string' && typeof b === 'string') return a < b ? -1 : Number(a > b);
  if (isNumeric(a) && isNumeric(b)) return a < b ? -1 : Number(a > b);
  return fail(`cannot compare ${typeName(a)} with ${typeName(b)}`);
}

function equals(a: Value, b: Value): boolean {
  if (a === null || b === null || (typeof a === 'boolean' && typeof b === 'boolean')) return a === b;
  return compare(a, b) === 0;
}

function kindOf(value: Value): string {
  if (typeof value === 'object') return value === null ? 'invalid' : Array.isArray(value) ? 'slice' : 'map';
  return { bigint: 'int', number: 'float64', boolean: 'bool' }[typeof value as string] ?? 'string';
}

export const logic: Library = {
  not: fn([any], (value) => !isTruthy(value)),
  eq: variadic([deep, deep], deep, (a, b, more) => [b, ...more].some((other) => equals(a, other))),
  ne: fn([deep, deep], (a, b) => !equals(a, b)),
  lt: fn([deep, deep], (a, b) => compare(a, b) < 0),
  le: fn([deep, deep], (a, b) => compare(a, b) <= 0),
  gt: fn([deep, deep], (a, b) => compare(a, b) > 0),
  ge: fn([deep, deep], (a, b) => compare(a, b) >= 0),
  deepEqual: fn([deep, deep], (a, b) => identityOf(a) === identityOf(b)),
  default: variadic([any], any, (fallback, [given = null]) => (isTruthy(given) ? given : fallback)),
  empty: fn([any], (value) => !isTruthy(value)),
  coalesce: variadic([], any, (values) => values.find(isTruthy) ?? null),
  all: variadic([], any, (values) => values.every(isTruthy)),
  any: variadic([], any, (values) => values.some(isTruthy)),
  ternary: fn([any, any, bool], (yes, no, test) => (test ? yes : no)),
  fail: fn([text], () => fail('the template stopped itself; its message is shown only when it is a plain string')),
  kindOf: fn([any], kindOf),
  kindIs: fn([text, any], (kind, value) => kindOf(value) === (kind === 'int64' ? 'int' : kind)),
  print: variadic([], deep, print),
  println: variadic([], shown, (values) => `${values.join(' ')}\n`),
  printf: variadic([text], deep, printf),
};
