import { InputError } from '../api/errors.js';
import type { LabelSelector } from '../api/fields.js';
import type { Labels } from '../api/object.js';
import { compareBytes } from '../api/order.js';

export type LabelMatcher = (labels: Readonly<Labels> | undefined) => boolean;

interface Requirement {
  readonly key: string;
  readonly operator: 'Equals' | 'In' | 'NotIn' | 'Exists' | 'DoesNotExist';
  readonly values: readonly string[];
}

const WORD = /^[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$/;
const DOMAIN = /^(?=.{1,253}$)[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
const WORD_RULE = 'use at most 63 letters, digits, "-", "_" and ".", with a letter or digit at each end';

/** Why Kubernetes would refuse this label, or undefined if it would not. */
export function labelProblem(key: string, value = ''): string | undefined {
  const slash = key.indexOf('/');
  if (!WORD.test(key.slice(slash + 1)) || (slash >= 0 && !DOMAIN.test(key.slice(0, slash)))) {
    return `${JSON.stringify(key)} is not a label key; after an optional prefix such as "example.com/", ${WORD_RULE}`;
  }
  if (value !== '' && !WORD.test(value))
    return `${JSON.stringify(value)} is not a value for label ${key}; ${WORD_RULE}`;
  return undefined;
}

function requirementsOf(selector: LabelSelector, field: string): Requirement[] {
  const checked = (where: string, requirement: Requirement): Requirement => {
    const { key, values } = requirement;
    const problem = ['', ...values].map((value) => labelProblem(key, value)).find(Boolean);
    if (problem) throw new InputError(`${where}: ${problem}`);
    return requirement;
  };
  const labels = Object.entries(selector.matchLabels ?? {})
    .sort(([a], [b]) => compareBytes(a, b))
    .map(([key, value]) => checked(`${field}.matchLabels`, { key, operator: 'Equals', values: [value] }));
  const expressions = (selector.matchExpressions ?? []).map(({ key, operator, values = [] }, index) => {
    const where = `${field}.matchExpressions[${index}]`;
    if (operator === 'In' || operator === 'NotIn') {
      if (values.length === 0) throw new InputError(`${where}: operator ${operator} needs at least one value`);
    } else if (operator === 'Exists' || operator === 'DoesNotExist') {
      if (values.length > 0) throw new InputError(`${where}: operator ${operator} takes no values; remove them`);
    } else {
      throw new InputError(
        `${where}: ${JSON.stringify(operator)} is not an operator; use In, NotIn, Exists or DoesNotExist`,
      );
    }
    return checked(where, { key, operator, values });
  });
  return [...labels, ...expressions];
}

/** An empty selector matches everything. An invalid one throws an `InputError` that starts with `field`. */
export function compileSelector(selector: LabelSelector, field = 'selector'): LabelMatcher {
  const tests = requirementsOf(selector, field).map(({ key, operator, values }) => ({
    key,
    values: values.length > 0 ? new Set(values) : undefined,
    wanted: operator !== 'NotIn' && operator !== 'DoesNotExist',
  }));
  return (labels) => {
    for (const { key, values, wanted } of tests) {
      const value = labels?.[key];
      // The type check keeps a key such as "constructor" from being found on the prototype.
      if ((typeof value === 'string' && (!values || values.has(value))) !== wanted) return false;
    }
    return true;
  };
}

/** The selector as the API server's `labelSelector` parameter and `kubectl -l` take it. */
export function selectorQuery(selector: LabelSelector, field = 'selector'): string {
  return requirementsOf(selector, field)
    .map(({ key, operator, values }) => {
      if (operator === 'Exists') return key;
      if (operator === 'DoesNotExist') return `!${key}`;
      if (operator === 'Equals') return `${key}=${values.join()}`;
      return `${key} ${operator.toLowerCase()} (${values.join()})`;
    })
    .join();
}
