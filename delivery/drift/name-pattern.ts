import { runInNewContext } from 'node:vm';

const MAX_REMEMBERED = 10_000;
const answers = new Map<string, boolean>();

/**
 * Whether a regular expression from a Bundle matches part of a name. It runs under a deadline, since a pattern that
 * backtracks would otherwise stall every cluster. An invalid or runaway pattern matches nothing.
 */
export function nameMatches(pattern: string, name: string): boolean {
  const key = `${name} ${pattern}`;
  let answer = answers.get(key);
  if (answer === undefined) {
    try {
      answer = runInNewContext('new RegExp(pattern).test(name)', { pattern, name }, { timeout: 250 }) === true;
    } catch {
      answer = false;
    }
    if (answers.size >= MAX_REMEMBERED) answers.clear();
    answers.set(key, answer);
  }
  return answer;
}
