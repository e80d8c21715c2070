import { MAX_STEPS } from '../budget.js';
import { parseInteger } from '../lexer.js';
import { fail } from '../value.js';
import { asFloat, asInteger, fn, int, text, variadic, type Library } from './signature.js';

const wrap = (value: bigint) => BigInt.asIntN(64, value);
const divisor = <T extends number | bigint>(value: T) => (value ? value : fail('division by zero'));

const foldIntegers = (combine: (a: bigint, b: bigint) => bigint) =>
  variadic([asInteger], asInteger, (first, rest) => rest.reduce((a, b) => wrap(combine(a, b)), first));

const foldFloats = (combine: (a: number, b: number) => number) =>
  variadic([asFloat], asFloat, (first, rest) => rest.reduce((a, b) => combine(a, b), first));

function decimalsOf(value: number): number {
  const [digits = '', exponent] = value.toExponential().split('e');
  return Math.max(0, (digits.split('.')[1]?.length ?? 0) - Number(exponent));
}

/** Sprig computes in decimal, where 0.1 + 0.2 is 0.3: rounding to the places of the exact result gives the same. */
const toDecimals = (value: number, decimals: number) => (decimals <= 100 ? Number(value.toFixed(decimals)) : value);
const addFloats = (a: number, b: number) => toDecimals(a + b, Math.max(decimalsOf(a), decimalsOf(b)));

/** A decimal quotient has 16 places, and the last is rounded half away from zero. */
function divideFloats(a: number, b: number): number {
  const places = Math.min(100, Math.max(decimalsOf(a), decimalsOf(divisor(b))));
  const scaled = (value: number) => BigInt(Math.round(toDecimals(Math.abs(value) * 10 ** places, 0)));
  const quotient = (2n * scaled(a) * 10n ** 16n + scaled(b)) / (2n * scaled(b));
  return Math.sign(a / b) * Number(`${quotient}e-16`);
}

function steps(start: number, stop: number, step: number): bigint[] {
  const length = step === 0 ? 0 : Math.max(0, Math.ceil((stop - start) / step));
  if (length > MAX_STEPS) fail(`the list is over the limit of ${MAX_STEPS} items`);
  return Array.from({ length }, (_, index) => BigInt(start + index * step));
}

function seq(args: number[]): string {
  const [first = 1, second = 1] = args;
  const last = args.at(-1);
  if (last === undefined || args.length > 3) return '';
  const start = args.length === 1 ? 1 : first;
  const direction = last < start ? -1 : 1;
  return steps(start, last + direction, args.length === 3 ? second : direction).join(' ');
}

function round(value: number, places: number, [threshold = 0.5]: number[]): number {
  const scaled = value * 10 ** places;
  return (scaled % 1 >= threshold ? Math.ceil(scaled) : Math.floor(scaled)) / 10 ** places;
}

export const numbers: Library = {
  int: fn([asInteger], (value) => value),
  int64: fn([asInteger], (value) => value),
  float64: fn([asFloat], (value) => value),
  atoi: fn(
    [text],
    (digits) => (/^[-+]?\d+$/.test(digits) && parseInteger(digits.replace(/^([-+]?)0+(?=\d)/, '$1'))) || 0n,
  ),
  add: foldIntegers((a, b) => a + b),
  add1: fn([asInteger], (value) => wrap(value + 1n)),
  sub: fn([asInteger, asInteger], (a, b) => wrap(a - b)),
  mul: foldIntegers((a, b) => a * b),
  div: fn([asInteger, asInteger], (a, b) => wrap(a / divisor(b))),
  mod: fn([asInteger, asInteger], (a, b) => a % divisor(b)),
  max: foldIntegers((a, b) => (b > a ? b : a)),
  min: foldIntegers((a, b) => (b < a ? b : a)),
  addf: foldFloats(addFloats),
  add1f: fn([asFloat], (value) => addFloats(value, 1)),
  subf: foldFloats((a, b) => addFloats(a, -b)),
  mulf: foldFloats((a, b) => toDecimals(a * b, decimalsOf(a) + decimalsOf(b))),
  divf: foldFloats(divideFloats),
  maxf: foldFloats(Math.max),
  minf: foldFloats(Math.min),
  floor: fn([asFloat], Math.floor),
  ceil: fn([asFloat], Math.ceil),
  round: variadic([asFloat, int], asFloat, round),
  until: fn([int], (count) => steps(0, count, count < 0 ? -1 : 1)),
  untilStep: fn([int, int, int], steps),
  seq: variadic([], int, seq),
};
