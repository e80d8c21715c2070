import { findFunction } from '../../../planning/template/functions/index.js';
import { any, deep, fn, text, type TemplateFunction } from '../../../planning/template/functions/signature.js';
import { fail, type Value } from '../../../planning/template/value.js';
import { helmYaml } from './to-yaml.js';

type Guard = (args: readonly Value[]) => boolean;

/** Outside this, Go's bytes and Unicode tables could give other results than JavaScript's. */
export const isPlainText = (value: string): boolean => /^[\t\n -~]*$/.test(value);

/** Go does not take a float for an integer, nor a missing value for a map. */
const wellTyped: Guard = (args) => args.every((arg) => arg !== null && typeof arg !== 'number');
const isScalar = (value: Value | undefined) => value === null || typeof value !== 'object';

const comparable: Guard = (args) =>
  args.every(isScalar) && new Set(args.flatMap((arg) => (arg === null ? [] : typeof arg))).size <= 1;

/** Where a verb does not fit its argument, Go prints a complaint and carries on. */
const verbsFit: Guard = ([format, ...args]) =>
  typeof format === 'string' &&
  (format.match(/%.?/gs) ?? []).every((verb, at) =>
    verb === '%v' ? isScalar(args[at]) : verb === { string: '%s', bigint: '%d' }[typeof args[at] as string],
  );

const guarded = (names: string, guard: Guard) => names.split(/\s+/).map((name) => [name, guard] as const);

/** The functions of value templates that charts may use, and the arguments for which they are just like Helm's. */
export const GUARDS: ReadonlyMap<string, Guard> = new Map([
  ...guarded('not default empty coalesce ternary list dict print quote squote toString toJson', () => true),
  ...guarded(
    `len index get hasKey first last join splitList upper lower trim trimPrefix trimSuffix trunc contains hasPrefix
    hasSuffix replace indent nindent b64enc sha256sum`,
    wellTyped,
  ),
  ...guarded('eq ne lt le gt ge', comparable),
  ['has', ([, items]) => Array.isArray(items)],
  ['int', ([value]) => typeof value !== 'string' || /^[1-9]\d{0,8}$/.test(value)],
  ['kindIs', ([kind]) => kind !== 'int64'],
  ['printf', verbsFit],
]);

const HELM_ONLY = new Map([
  ['toYaml', fn([deep], helmYaml)],
  ['required', fn([text, any], (_, value) => (value === null || value === '' ? fail('a value is required') : value))],
]);

/** Any other function fails only when it is called, so a branch that is not taken does no harm. */
export function chartFunction(name: string): TemplateFunction {
  const guard = GUARDS.get(name);
  if (!guard) return HELM_ONLY.get(name) ?? (() => fail('only helm has this function'));
  const run = findFunction(name);
  return (args, budget) =>
    guard(args) && args.every((arg) => typeof arg !== 'string' || isPlainText(arg))
      ? run(args, budget)
      : fail('helm might treat these arguments another way');
}
