import { resolvePlain } from '../../../api/yaml-scalars.js';
import { fail, type Value } from '../../../planning/template/value.js';

/** Helm folds a longer line at a space. */
const LINE_WIDTH = 80;
const MAX_KEY_LENGTH = 100;

/** A name, path, address, flag or sentence. */
const WORDS = /^(?:--?)?[A-Za-z/](?:[-\w./@=+,]|[: ](?! |$))*$/;
/** A version, quantity or duration. */
const MEASURE = /^\d+(?:(?:\.\d+){2,}|(?:\.\d+)?(?:[KMGT]i?|ms|[smh%]))$/;
const DECIMAL = /^(?:0|[1-9]\d{0,5})(?:\.\d{1,4})?$/;

const unsure = (): never => fail('helm might write this value another way');

function scalar(value: Value): string {
  if (typeof value === 'number')
    return Number.isSafeInteger(value) || DECIMAL.test(String(Math.abs(value))) ? String(value) : unsure();
  if (typeof value === 'object' && value !== null) return Array.isArray(value) ? '[]' : '{}';
  if (typeof value !== 'string') return String(value);
  if (value !== '' && !WORDS.test(value) && !MEASURE.test(value) && !DECIMAL.test(value)) unsure();
  return resolvePlain(value) === value ? value : `"${value}"`;
}

/** At the first difference, letters come after all else. Helm compares runs of digits as numbers. */
function compareKeys(a: string, b: string): number {
  const at = [...a].findIndex((char, index) => char !== b[index]);
  if (at < 0 || at >= b.length) return a.length - b.length;
  const [x, y] = [a.charAt(at), b.charAt(at)];
  const [xIsLetter, yIsLetter] = [/[a-z]/i.test(x), /[a-z]/i.test(y)];
  if (xIsLetter !== yIsLetter) return xIsLetter ? 1 : -1;
  return /\d/.test(x + y) ? unsure() : x < y ? -1 : 1;
}

const isBlock = (value: Value) => (Array.isArray(value) ? value.length > 0 : value instanceof Map && value.size > 0);

function linesOf(value: Value): string[] {
  if (typeof value !== 'object' || value === null || !isBlock(value)) return [scalar(value)];
  if (Array.isArray(value)) return value.flatMap((item) => linesOf(item).map((line, at) => (at ? '  ' : '- ') + line));
  return [...value]
    .sort(([a], [b]) => compareKeys(a, b))
    .flatMap(([name, item]) => {
      const key = name.length > MAX_KEY_LENGTH ? unsure() : scalar(name);
      if (!isBlock(item)) return `${key}: ${scalar(item)}`;
      return [`${key}:`, ...linesOf(item).map((line) => (Array.isArray(item) ? line : `  ${line}`))];
    });
}

/** Helm's `toYaml`, byte for byte, since charts hash and embed its text. It fails for all but everyday values. */
export function helmYaml(value: Value): string {
  const lines = linesOf(value);
  return lines.some(
    (line) => line.length > LINE_WIDTH && /[^ :] /.test(line.replace(/^[- ]*/, '').replace(/^\S+: /, '')),
  )
    ? unsure()
    : lines.join('\n');
}
