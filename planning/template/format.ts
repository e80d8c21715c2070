import { checkSize } from './budget.js';
import { fail, sortedEntries, typeName, type Value } from './value.js';

const MAX_DIRECTIVES = 1000;
const SHORT_ESCAPES = new Map([...'\x07\b\f\n\r\t\v"\\'].map((char, index) => [char, `\\${'abfnrtv"\\'[index]}`]));

/** A value as Go's `%v` shows it. */
export function display(value: Value): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'number') return general(value);
  if (Array.isArray(value)) return `[${value.map(display).join(' ')}]`;
  if (!(value instanceof Map)) return String(value ?? '<nil>');
  const entries = sortedEntries(value).map(([key, item]) => `${key}:${display(item)}`);
  return `map[${entries.join(' ')}]`;
}

/** Go puts a space between two operands when neither is a string. */
export function print(values: Value[]): string {
  const spaced = (index: number) =>
    index > 0 && typeof values[index] !== 'string' && typeof values[index - 1] !== 'string';
  return values.map((value, index) => (spaced(index) ? ' ' : '') + display(value)).join('');
}

/** A string as Go's `%q` shows it. */
export function quote(text: string): string {
  const escaped = text.replace(/["\\]|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (char) => {
    const code = char.codePointAt(0) ?? 0;
    const [letter, width] = code < 0x80 ? ['x', 2] : code < 0x10000 ? ['u', 4] : ['U', 8];
    return SHORT_ESCAPES.get(char) ?? `\\${letter}${code.toString(16).padStart(width, '0')}`;
  });
  return `"${escaped}"`;
}

function exponential(value: number, decimals?: number): string {
  return value.toExponential(decimals).replace(/(?<=e[-+])\d$/, '0$&');
}

function general(value: number, digits?: number): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? 'NaN' : value > 0 ? '+Inf' : '-Inf';
  const rounded = digits === undefined ? value : Number(value.toPrecision(digits || 1));
  const exponent = Number(rounded.toExponential().split('e')[1]);
  return exponent < -4 || exponent >= (digits ?? 6) ? exponential(rounded) : String(rounded);
}

/** Go rounds an exact half to the even digit, where `toFixed` rounds it up. */
function fixed(value: number, decimals: number): string {
  if (!Number.isFinite(value)) return general(value);
  if (Math.abs(value) >= 1e21) return BigInt(value).toString() + (0).toFixed(decimals).slice(1);
  const evenHalf = /^(.*[02468])\.?50{29}$/.exec(value.toFixed(decimals + 30));
  return evenHalf?.[1] ?? value.toFixed(decimals);
}

function formatOne(verb: string, value: Value, precision?: number): string | undefined {
  if (typeof value === 'string') {
    const text = precision === undefined ? value : [...value].slice(0, precision).join('');
    if (verb === 'x') return Buffer.from(text).toString('hex');
    return verb === 'q' ? quote(text) : verb === 's' || verb === 'v' ? text : undefined;
  }
  if (typeof value === 'boolean') return verb === 't' || verb === 'v' ? String(value) : undefined;
  if (value === null) return verb === 'v' ? display(value) : undefined;
  if (typeof value === 'object') return verb === 'v' || verb === 's' ? display(value) : undefined;
  if (verb === 'f') return fixed(Number(value), precision ?? 6);
  if (verb === 'e') return exponential(Number(value), precision ?? 6);
  if (verb === 'g' || (verb === 'v' && typeof value === 'number')) return general(Number(value), precision);
  // Numbers in a Cluster's templateValues are floats, so whole floats count as integers.
  if (!Number.isInteger(Number(value))) return undefined;
  if (verb === 'c') return String.fromCodePoint(Number(value));
  const radix = { d: 10, v: 10, x: 16, o: 8, b: 2 }[verb];
  const digits = radix && BigInt(value).toString(radix);
  return digits ? digits.replace(/\w+/, (magnitude) => magnitude.padStart(precision ?? 0, '0')) : undefined;
}

/** Go's `printf`. Where Go would put a complaint such as `%!d(string=a)` into the output, this fails. */
export function printf(format: string, args: readonly Value[]): string {
  let next = 0;
  let size = 0;
  let directives = 0;
  let reordered = false;
  const directive = /%([-+ 0#]*)(\d*)(?:\.(\d*))?(?:\[(\d+)\])?(.?)/gs;
  const text = format.replace(
    directive,
    (_, flags: string, width: string, digits: string | undefined, index: string | undefined, letter: string) => {
      if (++directives > MAX_DIRECTIVES) fail(`the format has over ${MAX_DIRECTIVES} verbs`);
      if (letter === '%') return '%';
      if (index) [next, reordered] = [Number(index) - 1, true];
      const value = args[next++];
      if (value === undefined) fail('the format needs more arguments');
      if (flags.includes('#') || !/^[vsqtdxXobcfeEgG]$/.test(letter))
        fail('the format has an unsupported verb or flag');
      checkSize((size += Number(width) + Number(digits ?? 0)));
      const lower = letter.toLowerCase();
      let body = formatOne(lower, value, digits === undefined ? undefined : Number(digits));
      if (body === undefined) fail(`%${letter} cannot show ${typeName(value)}`);
      checkSize((size += body.length));
      if (lower !== letter) body = body.toUpperCase();
      let sign = '';
      if (typeof value === 'number' || typeof value === 'bigint') {
        sign = value < 0 ? '-' : flags.includes('+') && letter !== 'v' ? '+' : flags.includes(' ') ? ' ' : '';
        body = body.replace(/^-/, '');
      }
      const gap = Math.max(0, Number(width) - sign.length - [...body].length);
      if (flags.includes('-')) return sign + body + ' '.repeat(gap);
      return flags.includes('0') ? sign + '0'.repeat(gap) + body : ' '.repeat(gap) + sign + body;
    },
  );
  return next < args.length && !reordered ? fail('the format has too few verbs') : text;
}
