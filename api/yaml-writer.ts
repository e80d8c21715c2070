import { stringify, type ScalarTag } from 'yaml';
import { stringifyString } from 'yaml/util';
import { resolvePlain } from './yaml-scalars.js';

/** kubectl refuses these when they are raw, or takes them for line breaks. */
const UNPRINTABLE = /[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]/g;
/** Text that some reader would retype (dates, base 60, `=`, `<<`), or whose white space a block would blur. */
const RISKY = /^\d+[-:]\d|^(?:=|<<)$|^[\s?:]|\t|^(?:---|\.\.\.)|\n[ \n]$| \n/;

/** A double-quoted scalar on one line. */
export function quoteScalar(text: string): string {
  return JSON.stringify(text).replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

const scalars: ScalarTag = {
  tag: 'tag:yaml.org,2002:str',
  default: true,
  identify: (value) => value === null || typeof value !== 'object',
  resolve: (text) => text,
  stringify(node, context, onComment, onChompKeep) {
    const { value } = node;
    if (typeof value !== 'string') return String((value as number | bigint | boolean | null) ?? null);
    const quoted = resolvePlain(value) !== value || RISKY.test(value) || value.search(UNPRINTABLE) >= 0;
    return quoted ? quoteScalar(value) : stringifyString(node, context, onComment, onChompKeep);
  },
};

export interface WriteOptions {
  readonly sortKeys?: boolean;
}

/** One document, which kubectl and Helm read back as `value`. Long lines are never folded. */
export function toYaml(value: unknown, { sortKeys = false }: WriteOptions = {}): string {
  return stringify(value ?? null, {
    schema: 'failsafe',
    customTags: (tags) => [scalars, ...tags.filter((tag) => typeof tag !== 'string' && tag.collection)],
    aliasDuplicateObjects: false,
    blockQuote: 'literal',
    doubleQuotedAsJSON: true,
    lineWidth: 0,
    sortMapEntries: sortKeys,
  });
}

/** Documents with `---` between them. */
export function toYamlStream(values: readonly unknown[], options?: WriteOptions): string {
  return values.map((value) => toYaml(value, options)).join('---\n');
}
