import { InputError } from '../../api/errors.js';
import { isRecord } from '../../api/records.js';
import { resolvePlain } from '../../api/yaml-scalars.js';
import { parseYaml } from '../../api/yaml.js';
import type { Budget } from './budget.js';
import { fail } from './value.js';

/** What Fleet's YAML writer escapes. */
export const UNPRINTABLE = /[^\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]/;
const NOT_PLAIN = /^(?:[ #,[\]{}&*!|>'"%@`]|[-?](?: |$)|---|\.\.\.)|:(?: |$)| #| $|\n/;
/** Indentation, dashes and a simple key, then the rest of the line. */
const LINE = /^( *(?:- +)*(?:\w[-\w./]*:(?: +|$))?)(.*)$/s;
const MAX_SHAPES = 100;

/** YAML could hold this text without quotes, on one line. */
export const isPlain = (text: string) => !NOT_PLAIN.test(text) && !UNPRINTABLE.test(text);

/** The value of one word or one line of JSON, as `quote` and `toJson` give. Undefined for anything else. */
export function readSimple(text: string): unknown {
  if (isPlain(text)) {
    const value = resolvePlain(text);
    if (typeof value === 'number' && !Number.isFinite(value)) return undefined;
    return typeof value === 'bigint' ? Number(value) : value;
  }
  // Deep nesting and huge exponents are left to the YAML reader and its limits.
  if (!/^["[{].*$/.test(text) || text.split(/[[{]/, 101).length > 100 || /\de\+?\d{3}/i.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/**
 * Reads one template's outputs as YAML. From cluster to cluster they mostly differ in their scalars alone, so the
 * parser sees each shape once, with line numbers in place of the scalars.
 */
export class OutputReader {
  /** Null for a shape that does not stand on its own, such as one with a scalar that runs over several lines. */
  private readonly shapes = new Map<string, unknown>();

  read(text: string, budget: Budget): unknown {
    const simple = readSimple(text);
    if (simple !== undefined) return simple;
    budget.spend(text.length / 16);
    try {
      return this.byShape(text) ?? parseYaml(text, 'its output', { largeIntegers: 'round' });
    } catch (error) {
      if (error instanceof InputError) fail(`${error.message} (quote or toJson makes any output safe)`);
      throw error;
    }
  }

  private byShape(text: string): unknown {
    const lines = text.split('\n').map((line) => LINE.exec(line) ?? []);
    const scalars = lines.map(([, , rest = '']) => readSimple(rest));
    if (scalars.includes(undefined)) return undefined;
    const outline = lines.map(([, start = '', rest], index) => (rest ? `${start}"${index}"` : start)).join('\n');
    if (!this.shapes.has(outline)) {
      if (this.shapes.size >= MAX_SHAPES) return undefined;
      this.shapes.set(outline, parseOutline(outline));
    }
    const fill = (shape: unknown): unknown => {
      if (Array.isArray(shape)) return shape.map(fill);
      if (isRecord(shape)) return Object.fromEntries(Object.entries(shape).map(([key, item]) => [key, fill(item)]));
      return typeof shape === 'string' ? scalars[Number(shape)] : null;
    };
    return fill(this.shapes.get(outline));
  }
}

function parseOutline(outline: string): unknown {
  try {
    return parseYaml(outline, 'outline');
  } catch {
    return null;
  }
}
