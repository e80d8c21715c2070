import { InputError } from '../../api/errors.js';

type Step = '*' | ((character: string) => boolean);

export const hasWildcard = (pattern: string): boolean => /[*?[]/.test(pattern);

/**
 * Fleet's patterns: `*` and `?` within one name, `[a-z]`, `[^a-z]` and `\` to escape. Braces, parentheses and `!` are
 * plain text, unlike in glob libraries, and no pattern can make a match backtrack for long.
 */
export function compileGlob(pattern: string): (path: string) => boolean {
  const names = pattern.split('/').map((name) => stepsOf(name, pattern));
  return (path) => {
    const parts = path.split('/');
    return parts.length === names.length && names.every((steps, i) => matches(steps, [...(parts[i] ?? '')]));
  };
}

function stepsOf(name: string, pattern: string): Step[] {
  return [...name.matchAll(/\\(.)|\[(\^?)((?:\\.|[^\\\]])+)\]|./gsu)].map(([token, escaped, negated, set]): Step => {
    if (token === '[' || token === '\\') {
      throw new InputError(
        `the pattern ${JSON.stringify(pattern)} has an unfinished ${token}. Write \\${token} for the character itself`,
      );
    }
    if (token === '*') return '*';
    if (token === '?') return () => true;
    if (set === undefined) return (character) => character === (escaped ?? token);
    const ranges = [...set.matchAll(/\\?(.)(?:-\\?(.))?/gsu)];
    return (character) =>
      ranges.some(([, low = '', high = low]) => low <= character && character <= high) !== Boolean(negated);
  });
}

/** On a mismatch only the latest star needs to take one more character. */
function matches(steps: readonly Step[], characters: readonly string[]): boolean {
  let [step, at, star, starAt] = [0, 0, -1, 0];
  while (at < characters.length) {
    const current = steps[step];
    if (current === '*') [star, starAt] = [step++, at];
    else if (current?.(characters[at] ?? '')) [step, at] = [step + 1, at + 1];
    else if (star >= 0) [step, at] = [star + 1, ++starAt];
    else return false;
  }
  return steps.slice(step).every((rest) => rest === '*');
}
