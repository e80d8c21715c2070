import { closest } from 'fastest-levenshtein';
import * as z from 'zod';
import { toDotPath } from 'zod/v4/core';
import { InputError } from '../../api/errors.js';
import { isRecord, setOwn } from '../../api/records.js';
import { parseDocument } from '../../api/yaml.js';
import type { Warn } from './read-folder.js';

type Path = readonly PropertyKey[];

/** Says where a field was written, as `file:line`. */
export type PlaceOf = (path: Path) => string;

const fieldName = (path: Path) => toDotPath(path);

const EXPECTED: Record<string, string> = {
  string: 'text',
  boolean: 'true or false, without quotes',
  number: 'a whole number, without quotes',
  int: 'a whole number',
  array: 'a list',
  object: 'a map of keys to values',
  record: 'a map of keys to values',
};

/**
 * Reads a settings file as leniently as Fleet does, but aloud: keys match in any case, null means unset, numbers and
 * booleans stand for their text, and an unknown key is a warning. What is still wrong then is an error with its line.
 */
export function readConforming<T>(
  schema: z.ZodType<T>,
  text: string,
  file: string,
  warn: Warn,
): { value: T; placeOf: PlaceOf } {
  const document = parseDocument(text, file, { largeIntegers: 'round' });
  const placeOf: PlaceOf = (path) => `${file}:${document?.lineOf(path) ?? 1}`;
  for (const { key, line } of document?.duplicateKeys ?? [])
    warn(`${file}:${line}: "${key}" is set twice, and only the last counts`);

  const result = schema.safeParse(conform(schema, document?.value ?? {}, [], placeOf, warn));
  if (result.success) return { value: result.data, placeOf };
  const [issue] = result.error.issues as [z.core.$ZodIssue];
  const expected = issue.code === 'invalid_type' && EXPECTED[issue.expected];
  const cause = expected ? ` must be ${expected}` : `: ${issue.message}`;
  throw new InputError(`${placeOf(issue.path)}: ${fieldName(issue.path) || 'the file'}${cause}`);
}

function conform(schema: z.core.$ZodType, value: unknown, path: Path, placeOf: PlaceOf, warn: Warn): unknown {
  if (schema instanceof z.ZodOptional) return conform(schema.unwrap(), value, path, placeOf, warn);
  const inner = (type: z.core.$ZodType, item: unknown, key: PropertyKey) =>
    conform(type, item, [...path, key], placeOf, warn);

  if (schema instanceof z.ZodString) return asText(value, path, placeOf, warn);
  if (schema instanceof z.ZodArray && Array.isArray(value)) {
    return value.map((item, index) => inner(schema.element, item, index));
  }
  if (!isRecord(value)) return value;
  const result: Record<string, unknown> = {};
  if (schema instanceof z.ZodRecord) {
    for (const [key, item] of Object.entries(value)) setOwn(result, key, inner(schema.valueType, item, key));
    return result;
  }
  if (!(schema instanceof z.ZodObject)) return value;

  const fields = Object.keys(schema.shape);
  for (const [key, item] of Object.entries(value)) {
    const field = Object.hasOwn(schema.shape, key)
      ? key
      : fields.find((name) => name.toLowerCase() === key.toLowerCase());
    if (!field) {
      const within = path.length > 0 ? ` in ${fieldName(path)}` : '';
      const unknown = `${placeOf([...path, key])}: unknown key "${key}"${within}`;
      if (
        fields.includes('matchLabels') &&
        !Object.keys(value).some((other) => /^match(labels|expressions)$/i.test(other))
      ) {
        throw new InputError(
          `${unknown} leaves the selector empty, which matches everything. Put labels under matchLabels`,
        );
      }
      warn(`${unknown} is ignored. The nearest key is "${closest(key, fields)}"`);
    } else if (item !== null) {
      result[field] = inner(schema.shape[field] as z.core.$ZodType, item, key);
    }
  }
  return result;
}

function asText(value: unknown, path: Path, placeOf: PlaceOf, warn: Warn): unknown {
  if (value === null) return '';
  if (typeof value !== 'number' && typeof value !== 'boolean') return value;
  // As numbers, 1.10 is 1.1 and 2.0 is 2, and each of those picks another chart.
  if (path.at(-1) === 'version' && path.at(-2) === 'helm') {
    throw new InputError(`${placeOf(path)}: ${fieldName(path)} is a number, which may lose digits. Put it in quotes`);
  }
  if (typeof value === 'number' && !Number.isSafeInteger(value)) {
    warn(`${placeOf(path)}: ${fieldName(path)} is read as "${value}". Put it in quotes to keep it as written`);
  }
  return String(value);
}
