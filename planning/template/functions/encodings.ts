import { createHash } from 'node:crypto';
import { print } from '../format.js';
import { fail, fromJson, sortedEntries, TemplateError, type Value } from '../value.js';
import { deep, fn, text, variadic, type Library } from './signature.js';

const escapeAll = (json: string, pattern: RegExp) =>
  json.replace(pattern, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
const SEPARATORS = /[\u2028\u2029]/g;
const SEPARATORS_AND_HTML = /[\u2028\u2029<>&]/g;

/** `margin` is the line break and indentation of this level, or empty for one line. */
function toJson(value: Value, margin = ''): string {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number' && !Number.isFinite(value)) fail('JSON has no infinite or NaN numbers');
  if (value === null || typeof value !== 'object') return JSON.stringify(value);
  const inner = margin && `${margin}  `;
  const items = Array.isArray(value)
    ? value.map((item) => toJson(item, inner))
    : sortedEntries(value).map(([key, item]) => `${JSON.stringify(key)}:${margin && ' '}${toJson(item, inner)}`);
  const body = items.length > 0 ? inner + items.join(`,${inner}`) + margin : '';
  return Array.isArray(value) ? `[${body}]` : `{${body}}`;
}

const jsonReader = (onInvalid: () => Value) =>
  fn([text], (json) => {
    try {
      return fromJson(JSON.parse(json));
    } catch (error) {
      if (error instanceof TemplateError) throw error;
      return onInvalid();
    }
  });

function decodeBase64(encoded: string): string {
  const compact = encoded.replace(/[\r\n]/g, '');
  if (compact.length % 4 !== 0 || !/^[A-Za-z\d+/]*={0,2}$/.test(compact)) fail('the text is not base64');
  return Buffer.from(compact, 'base64').toString();
}

function adler32(value: string): string {
  let [low, high] = [1, 0];
  for (const byte of Buffer.from(value)) {
    low = (low + byte) % 65521;
    high = (high + low) % 65521;
  }
  return String(high * 65536 + low);
}

const escapeQuery = (value: string) =>
  encodeURIComponent(value)
    .replace(/[!'()*]/g, (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll('%20', '+');

const digest = (algorithm: string) => fn([text], (value) => createHash(algorithm).update(value).digest('hex'));

export const encodings: Library = {
  toJson: fn([deep], (value) => escapeAll(toJson(value), SEPARATORS_AND_HTML)),
  toPrettyJson: fn([deep], (value) => escapeAll(toJson(value, '\n'), SEPARATORS_AND_HTML)),
  toRawJson: fn([deep], (value) => escapeAll(toJson(value), SEPARATORS)),
  fromJson: jsonReader(() => null),
  mustFromJson: jsonReader(() => fail('the text is not JSON')),
  b64enc: fn([text], (value) => Buffer.from(value).toString('base64')),
  b64dec: fn([text], decodeBase64),
  urlquery: variadic([], deep, (values) => escapeQuery(print(values))),
  sha1sum: digest('sha1'),
  sha256sum: digest('sha256'),
  sha512sum: digest('sha512'),
  adler32sum: fn([text], adler32),
};
