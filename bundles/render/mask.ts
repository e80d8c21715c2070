import type { Manifest } from '../../api/object.js';
import { isRecord } from '../../api/records.js';
import { parseDocuments } from '../../api/yaml.js';

const MASK = '***';
const MAX_MESSAGE = 1500;
/** Shorter text turns up in any sentence, so masking it would hide the message and reveal the text. */
const MIN_SECRET = 4;
const MIN_VALUE = 8;
const SENSITIVE_KEY = /pass|pwd|pin$|secret|token|key|cred|auth/i;

function scalarsIn(value: unknown): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(scalarsIn);
  return value == null || typeof value === 'boolean' ? [] : [String(value)];
}

/** The data of the Secrets among `objects`, both as written and decoded. */
export function secretsInObjects(objects: readonly unknown[]): string[] {
  return (objects as Partial<Manifest>[]).flatMap((object) => {
    if (Array.isArray(object.items)) return secretsInObjects(object.items.filter(isRecord));
    if (object.kind !== 'Secret') return [];
    const data = scalarsIn(object.data);
    return [...data, ...data.map((text) => Buffer.from(text, 'base64').toString()), ...scalarsIn(object.stringData)];
  });
}

/** Any chart value may be a secret, unless it is public anyway. Short ones count only under a key that says so. */
export function secretsInValues(values: unknown, publicNames: readonly string[]): string[] {
  function visit(value: unknown): string[] {
    if (typeof value !== 'object' || value === null) return scalarsIn(value).filter((text) => text.length >= MIN_VALUE);
    return Object.entries(value).flatMap(([key, item]) => (SENSITIVE_KEY.test(key) ? scalarsIn(item) : visit(item)));
  }
  return visit(values).filter((text) => !publicNames.includes(text));
}

/** What kustomize could quote from its input: Secrets, and the `key=value` lines that generate them. */
export function secretsInFiles(files: ReadonlyMap<string, Buffer>): string[] {
  return [...files].flatMap(([name, bytes]) => {
    const text = bytes.toString();
    const assigned = [...text.matchAll(/^[ \t'"-]*\w[\w.-]*=(.+?)['"]?\r?$/gm)].map((match) => match[1]!);
    if (!text.includes('Secret')) return assigned;
    try {
      const documents = parseDocuments(text, name, { largeIntegers: 'bigint' });
      return [...assigned, ...secretsInObjects(documents.map(({ value }) => value))];
    } catch {
      return [...assigned, ...[...text.matchAll(/: +(\S.*)/g)].map((match) => match[1]!)];
    }
  });
}

/** Makes a tool's complaint fit for status and logs: one bounded line, without the secrets in any usual spelling. */
export function maskMessage(message: string, secrets: readonly string[]): string {
  const spellings = secrets
    .flatMap((text) => [text, ...text.split('\n').map((line) => line.trim())])
    .filter((text) => text.length >= MIN_SECRET)
    .flatMap((text) => [text, JSON.stringify(text).slice(1, -1), Buffer.from(text).toString('base64')]);
  const masked = [...new Set(spellings)]
    .sort((a, b) => b.length - a.length)
    .reduce((text, secret) => text.replaceAll(secret, MASK), message)
    // Go prints the whole of an object or a patch that it cannot use.
    .replace(/(\bmap\[|\[\]byte\{|\{\\*"[\w$]+\\*":)(.*[\]}]|.*)/g, '{...}')
    .replace(/\s+/g, ' ')
    .trim();
  return masked.length > MAX_MESSAGE ? `${masked.slice(0, MAX_MESSAGE)}...` : masked;
}
