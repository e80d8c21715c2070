import type { Budget } from '../budget.js';
import { display } from '../format.js';
import { parseInteger } from '../lexer.js';
import { fail, isNumeric, typeName, type Dict, type Value } from '../value.js';

export type TemplateFunction = (args: readonly Value[], budget: Budget) => Value;
export type Library = Record<string, TemplateFunction>;

/** Checks and converts one argument, and pays for the pass that the function makes over it. */
export type Parameter<T> = (value: Value, budget: Budget) => T;
type Parameters<Args extends unknown[]> = { [Index in keyof Args]: Parameter<Args[Index]> };

/** A function with a fixed number of arguments. */
export function fn<Args extends unknown[]>(
  parameters: [...Parameters<Args>],
  run: (...args: NoInfer<Args>) => Value,
): TemplateFunction {
  const inner = variadic<Args, Value>(parameters, any, (...args) => run(...(args.slice(0, -1) as Args)));
  return (args, budget) =>
    args.length === parameters.length
      ? inner(args, budget)
      : fail(`takes ${parameters.length} argument(s), not ${args.length}`);
}

/** A function whose further arguments arrive as one last list. */
export function variadic<Args extends unknown[], Rest>(
  parameters: [...Parameters<Args>],
  rest: Parameter<Rest>,
  run: (...args: NoInfer<[...Args, Rest[]]>) => Value,
): TemplateFunction {
  return (args, budget) => {
    if (args.length < parameters.length) fail(`takes at least ${parameters.length} argument(s), not ${args.length}`);
    const fixed = parameters.map((parameter: Parameter<unknown>, index) =>
      parameter(args[index] ?? null, budget),
    ) as Args;
    const result = run(
      ...fixed,
      args.slice(parameters.length).map((arg) => rest(arg, budget)),
    );
    // A map is never larger than the arguments that were paid for, and `set` returns the one it was given.
    if (!(result instanceof Map)) budget.touch(result);
    return result;
  };
}

export function expected(what: string, value: Value): never {
  return fail(`expected ${what}, not ${typeName(value)}`);
}

/** For a function that only passes the value on, or tests it. */
export const any: Parameter<Value> = (value) => value;

/** For a function that reads all the way down. */
export const deep: Parameter<Value> = (value, budget) => (budget.walk(value), value);

export const shown: Parameter<string> = (value, budget) => display(deep(value, budget));

export const text: Parameter<string> = (value, budget) =>
  typeof value === 'string' ? (budget.touch(value), value) : expected('a string', value);

export const bool: Parameter<boolean> = (value) => (typeof value === 'boolean' ? value : expected('a boolean', value));

export const int: Parameter<number> = (value) =>
  isNumeric(value) && Number.isInteger(Number(value)) ? Number(value) : expected('an integer', value);

export const list: Parameter<Value[]> = (value, budget) =>
  Array.isArray(value) ? (budget.touch(value), value) : expected('a list', value);

export const deepList: Parameter<Value[]> = (value, budget) => list(deep(value, budget), budget);

/** A map of which the function reads or writes single keys. A missing map counts as an empty one. */
export const lookup: Parameter<Dict> = (value) =>
  value instanceof Map ? value : value === null ? new Map<string, Value>() : expected('a map', value);

export const dict: Parameter<Dict> = (value, budget) => (budget.touch(value), lookup(value, budget));

export const deepDict: Parameter<Dict> = (value, budget) => lookup(deep(value, budget), budget);

/** Sprig's conversion: anything that is not a number becomes 0. */
export const asInteger: Parameter<bigint> = (value, budget) => {
  if (typeof value === 'string') return parseInteger(text(value, budget).replace(/\.0+$/, '')) ?? 0n;
  if (typeof value === 'number') return Number.isFinite(value) ? BigInt.asIntN(64, BigInt(Math.trunc(value))) : 0n;
  return typeof value === 'object' ? 0n : BigInt(value);
};

export const asFloat: Parameter<number> = (value, budget) => {
  if (typeof value !== 'string') return typeof value === 'object' ? 0 : Number(value);
  return /^[-+]?[\d.]+(?:e[-+]?\d+)?$/i.test(text(value, budget)) ? Number(value) || 0 : 0;
};

/** A list of strings, from a list without its nulls or from a single value. */
export const strings: Parameter<string[]> = (value, budget) =>
  [deep(value, budget)].flat().flatMap((item) => (item === null ? [] : [display(item)]));
