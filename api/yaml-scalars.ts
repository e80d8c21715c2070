/** What an unquoted YAML scalar means to kubectl and Helm: YAML 1.1, without dates and base-60 numbers. */

export type Scalar = string | number | bigint | boolean | null;

const WORDS = new Map<string, Scalar>();
for (const [value, words] of [
  [null, ' ~ null Null NULL'],
  [true, 'y Y yes Yes YES on On ON true True TRUE'],
  [false, 'n N no No NO off Off OFF false False FALSE'],
  [NaN, '.nan .NaN .NAN'],
  [Infinity, '.inf .Inf .INF +.inf +.Inf +.INF'],
  [-Infinity, '-.inf -.Inf -.INF'],
] as const) {
  for (const word of words.split(' ')) WORDS.set(word, value);
}

const INTEGER = /^([-+]?)(?:0([0-7]+)|(0x[\da-f]+|0o[0-7]+|0b[01]+|0|[1-9]\d*))$/i;
const FLOAT = /^[-+]?(?:\.\d+|\d+(?:\.\d*)?)(?:e[-+]?\d+)?$/i;
const STRAY_UNDERSCORE = /(?<!\d)_|_(?!\d)/;
/** No 64-bit integer is longer, even in binary. */
const MAX_INTEGER_LENGTH = 80;

/** An integer that a double would not write back digit for digit comes as a bigint. */
export function resolvePlain(text: string): Scalar {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[-+.\d]/.test(text) || (text[0] === '.' && STRAY_UNDERSCORE.test(text))) return text;
  const digits = text.replaceAll('_', '');
  const integer = digits.length <= MAX_INTEGER_LENGTH && INTEGER.exec(digits);
  if (integer) {
    const magnitude = BigInt(integer[3] ?? `0o${integer[2]}`);
    const value = integer[1] === '-' ? -magnitude : magnitude;
    const fits = value >= -(2n ** 63n) && value < 2n ** (integer[1] ? 63n : 64n);
    if (fits) return String(Number(value)) === String(value) ? Number(value) : value;
  }
  return FLOAT.test(digits) && Number.isFinite(Number(digits)) ? Number(digits) : text;
}
