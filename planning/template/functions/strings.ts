import { posix } from 'node:path';
import { checkSize } from '../budget.js';
import { display, quote } from '../format.js';
import { fail, type Value } from '../value.js';
import { deep, fn, int, shown, strings, text, variadic, type Library } from './signature.js';

/** Go counts and cuts strings in bytes. */
export function cutBytes(value: string, start: number, end?: number): string {
  const bytes = Buffer.from(value);
  if (start < 0 || start > (end ?? bytes.length) || (end ?? 0) > bytes.length) fail('the range is outside the string');
  return bytes.toString('utf8', start, end);
}

function join(separator: string, parts: string[]): string {
  checkSize(separator.length * parts.length);
  return parts.join(separator);
}

function repeat(count: number, value: string): string {
  checkSize(count * value.length);
  return count < 0 ? fail('the count is negative') : value.repeat(count);
}

function indent(width: number, value: string): string {
  const pad = repeat(width, ' ');
  return pad + join(`\n${pad}`, value.split('\n'));
}

function split(separator: string, value: string, most = -1): string[] {
  const parts = separator ? value.split(separator) : [...value];
  if (most < 0 || parts.length <= most) return parts;
  return most === 0 ? [] : [...parts.slice(0, most - 1), parts.slice(most - 1).join(separator)];
}

function trimAll(characters: string, value: string): string {
  const unwanted = new Set(characters);
  const all = [...value];
  const isKept = (char: string) => !unwanted.has(char);
  return all.slice(Math.max(0, all.findIndex(isKept)), all.findLastIndex(isKept) + 1).join('');
}

function trunc(count: number, value: string): string {
  const size = Buffer.byteLength(value);
  if (Math.abs(count) >= size) return value;
  return count < 0 ? cutBytes(value, size + count) : cutBytes(value, 0, count);
}

/** Digits end the word before them (`v2Beta`), unless a small letter follows (`http`, `2xx`). */
const WORD = /\d+\p{Ll}[\p{Ll}\d]*|(?:\p{Lu}+(?!\p{Ll})|\p{Lu}?\p{Ll}+)(?:\d+(?![\d\p{Ll}]))?|\d+/gu;

function words(value: string, separator: string): string {
  let end = -1;
  const spaced = value.replace(WORD, (word, start: number) => {
    const touches = start === end;
    end = start + word.length;
    return touches ? ` ${word}` : word;
  });
  return spaced.replace(/[-_\s]/g, separator).toLowerCase();
}

const clean = (path: string) => posix.normalize(path).replace(/(?<=.)\/$/s, '');
const present = (values: Value[]) => values.filter((value) => value !== null).map(display);
const numbered = (parts: string[]) => new Map(parts.map((part, index) => [`_${index}`, part]));
const upper = (value: string) => value.replace(/[a-z]+|[^\0-\x7f]/gu, (part) => sameLength(part, part.toUpperCase()));
/** Go changes case letter by letter, so `ß` stays as it is. */
const sameLength = (before: string, after: string) => (after.length === before.length ? after : before);

export const stringFunctions: Library = {
  toString: fn([shown], (value) => value),
  toStrings: fn([strings], (values) => values),
  upper: fn([text], upper),
  lower: fn([text], (value) => value.toLowerCase()),
  title: fn([text], (value) => value.replace(/(?<![\w\P{ASCII}])\p{L}/gu, upper)),
  untitle: fn([text], (value) => value.replace(/(?<!\S)\p{L}/gu, (letter) => letter.toLowerCase())),
  snakecase: fn([text], (value) => words(value, '_')),
  kebabcase: fn([text], (value) => words(value, '-')),
  camelcase: fn([text], (value) => value.replace(/(?:^|[-_\s])([\p{L}\d])/gu, (_, first: string) => upper(first))),
  initials: fn([text], (value) => value.match(/(?<!\S)\S/gu)?.join('') ?? ''),
  trim: fn([text], (value) => value.trim()),
  trimAll: fn([text, text], trimAll),
  trimPrefix: fn([text, text], (prefix, value) => (value.startsWith(prefix) ? value.slice(prefix.length) : value)),
  trimSuffix: fn([text, text], (suffix, value) =>
    suffix && value.endsWith(suffix) ? value.slice(0, -suffix.length) : value,
  ),
  nospace: fn([text], (value) => value.replace(/\s+/g, '')),
  trunc: fn([int, text], trunc),
  abbrev: fn([int, text], (width, value) =>
    width < 4 || Buffer.byteLength(value) <= width ? value : `${trunc(width - 3, value)}...`,
  ),
  substr: fn([int, int, text], (start, end, value) =>
    cutBytes(value, Math.max(0, start), end < 0 || end > Buffer.byteLength(value) ? undefined : end),
  ),
  contains: fn([text, text], (part, value) => value.includes(part)),
  hasPrefix: fn([text, text], (prefix, value) => value.startsWith(prefix)),
  hasSuffix: fn([text, text], (suffix, value) => value.endsWith(suffix)),
  replace: fn([text, text, text], (old, next, value) => join(next, old ? value.split(old) : ['', ...value, ''])),
  repeat: fn([int, text], repeat),
  indent: fn([int, text], indent),
  nindent: fn([int, text], (width, value) => `\n${indent(width, value)}`),
  quote: variadic([], deep, (values) => present(values).map(quote).join(' ')),
  squote: variadic([], deep, (values) =>
    present(values)
      .map((value) => `'${value}'`)
      .join(' '),
  ),
  cat: variadic([], deep, (values) => present(values).join(' ')),
  plural: fn([text, text, int], (one, many, count) => (count === 1 ? one : many)),
  join: fn([text, strings], join),
  splitList: fn([text, text], split),
  split: fn([text, text], (separator, value) => numbered(split(separator, value))),
  splitn: fn([text, int, text], (separator, most, value) => numbered(split(separator, value, most))),
  sortAlpha: fn([strings], (values) => values.sort()),
  base: fn([text], (path) => posix.basename(path) || (path ? '/' : '.')),
  dir: fn([text], (path) => clean(path.slice(0, path.lastIndexOf('/') + 1))),
  ext: fn([text], (path) => (path.lastIndexOf('.') > path.lastIndexOf('/') ? path.slice(path.lastIndexOf('.')) : '')),
  clean: fn([text], clean),
  isAbs: fn([text], (path) => path.startsWith('/')),
};
