import { InvalidArgumentError } from 'commander';
import type { Labels } from '../api/object.js';
import { labelProblem } from '../planning/selectors.js';

/** Parses `-l env=prod,tier=web`, which may be given several times. */
export function labelFlag(text: string, earlier: Labels = {}): Labels {
  const pairs = text.split(',').map((pair) => {
    const [, key = '', value] = /^([^=]*)=(.*)$/s.exec(pair.trim()) ?? [];
    const problem = value === undefined ? 'write key=value' : labelProblem(key, value);
    if (problem) throw new InvalidArgumentError(`${problem}.`);
    return [key, value ?? ''] as const;
  });
  return { ...earlier, ...Object.fromEntries(pairs) };
}
