import type { Matcher } from 're2js';
import { compileRe2 } from '../../re2.js';
import { checkSize, type Budget } from '../budget.js';
import { fail } from '../value.js';
import { fn, int, text, type Library, type TemplateFunction } from './signature.js';

/** Go's successive matches: an empty one directly after another match does not count. */
function* matches(pattern: string, subject: string, budget: Budget, most = -1): Generator<Matcher> {
  const regex = compileRe2(pattern);
  if (typeof regex === 'string') fail(regex);
  const matcher = regex.matcher(subject);
  budget.spend(20 + regex.programSize());
  for (let end = -1, count = 0; count !== most;) {
    budget.spend(1 + (regex.programSize() * (subject.length - end)) / 64);
    if (!matcher.find()) return;
    if (matcher.end() === end) continue;
    end = matcher.end();
    count++;
    yield matcher;
  }
}

function expand(replacement: string, match: Matcher): string {
  let size = 0;
  return replacement.replace(/\$(?:\$|\{(\w+)\}|(\w+))/g, (_, braced?: string, bare?: string) => {
    const name = braced ?? bare;
    if (name === undefined) return '$';
    const group = /^\d+$/.test(name) ? Number(name) : match.pattern().namedGroups()[name];
    const found = (typeof group === 'number' && group <= match.groupCount() && match.group(group)) || '';
    checkSize((size += found.length));
    return found;
  });
}

const replacer =
  (fill: typeof expand): TemplateFunction =>
  (args, budget) =>
    fn([text, text, text], (pattern, subject, replacement) => {
      let result = '';
      let end = 0;
      for (const match of matches(pattern, subject, budget)) {
        budget.touch(replacement);
        result += subject.slice(end, match.start()) + fill(replacement, match);
        checkSize(result.length);
        end = match.end();
      }
      return result + subject.slice(end);
    })(args, budget);

function split(pattern: string, subject: string, most: number, budget: Budget): string[] {
  if (most === 0) return [];
  if (pattern && !subject) return [''];
  const parts: string[] = [];
  let [start, end] = [0, 0];
  for (const match of matches(pattern, subject, budget)) {
    if (parts.length === most - 1) break;
    start = match.start();
    if (match.end() > 0) parts.push(subject.slice(end, start));
    end = match.end();
  }
  return start === subject.length ? parts : [...parts, subject.slice(end)];
}

const findAll = (pattern: string, subject: string, most: number, budget: Budget) =>
  Array.from(matches(pattern, subject, budget, most), (match) => match.group() ?? '');

export const patterns: Library = {
  regexMatch: (args, budget) =>
    fn([text, text], (pattern, subject) => findAll(pattern, subject, 1, budget).length > 0)(args, budget),
  regexFind: (args, budget) =>
    fn([text, text], (pattern, subject) => findAll(pattern, subject, 1, budget)[0] ?? '')(args, budget),
  regexFindAll: (args, budget) => fn([text, text, int], (...given) => findAll(...given, budget))(args, budget),
  regexSplit: (args, budget) => fn([text, text, int], (...given) => split(...given, budget))(args, budget),
  regexReplaceAll: replacer(expand),
  regexReplaceAllLiteral: replacer((replacement) => replacement),
  regexQuoteMeta: fn([text], (value) => value.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&')),
};
