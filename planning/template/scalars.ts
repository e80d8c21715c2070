import { InputError } from '../../api/errors.js';
import { isRecord } from '../../api/records.js';
import { resolvePlain } from '../../api/yaml-scalars.js';
import { parseYaml } from '../../api/yaml.js';
import type { Budget } from './budget.js';
import { execute } from './execute.js';
import { parseTemplate } from './parser.js';
import { fail, type Value } from './value.js';

// Fleet writes all values as one YAML text, renders it and reads it again, so the style that its writer picks for a
// string decides the type of the result. This file reaches the same result one string at a time.

export type Render = (context: Value, budget: Budget) => unknown;

/** Where a string sits in Fleet's text, which matters to templates that use `indent`. */
export interface Position {
  readonly column: number;
  readonly inList: boolean;
}

const UNPRINTABLE = /[^\n -~\xa0-\u2027\u202a-\ud7ff\ue000-\ufefe\uff00-\ufffd]/;
const NOT_PLAIN = /^(?:[ #,[\]{}&*!|>'"%@`]|[-?](?: |$)|---|\.\.\.)|:(?: |$)| #| $|\n/;

const isPlain = (text: string) => !NOT_PLAIN.test(text) && !UNPRINTABLE.test(text);
const isBlock = (text: string) => text.includes('\n') && !/ (?:\n|$)/.test(text) && !UNPRINTABLE.test(text);

export function compileText(source: string): (context: Value, budget: Budget) => string {
  const template = parseTemplate(source);
  return (context, budget) => execute(template, context, budget);
}

/** For one string among the values. */
export function compileScalar(source: string, position: Position): Render {
  const asText = compileText(source);
  if (isPlain(source)) return (context, budget) => retype(asText(context, budget), position, budget);
  if (!isBlock(source)) return asText;

  const margin = ' '.repeat(position.column + 2);
  const asBlock = compileText(source.replace(/^(?=.)/gm, margin));
  return (context, budget) => {
    const lines = asBlock(context, budget).split('\n');
    const content = lines.map((line) => line.slice(margin.length));
    // Fleet fails when inserted text leaves the block. Here it is simply part of the string.
    if (lines.some((line) => line.slice(0, margin.length).trim())) return asText(context, budget);
    return blockValue(content, source);
  };
}

/** YAML takes a block's indentation from its first line, and keeps as many final line breaks as the source asked for. */
function blockValue(lines: string[], source: string): string {
  const extra = /^[ \n]/.test(source) ? 0 : (lines.find((line) => line.trim())?.search(/[^ ]/) ?? Infinity);
  const fits = lines.every((line) => !line.slice(0, extra).trim());
  const content = fits ? lines.map((line) => line.slice(extra)) : lines;
  if (source.endsWith('\n\n')) return content.join('\n');
  const text = content.slice(0, content.findLastIndex(Boolean) + 1).join('\n');
  return text && source.endsWith('\n') ? `${text}\n` : text;
}

function retype(text: string, { column, inList }: Position, budget: Budget): unknown {
  if (isPlain(text) || isJson(text)) return readOutput(text, budget);
  const holder = readOutput(`${' '.repeat(column)}${inList ? '-' : 'value:'} ${text}\n`, budget);
  const items = isRecord(holder) || Array.isArray(holder) ? Object.values(holder) : [];
  return items.length === 1
    ? items[0]
    : fail('the output runs into the next key or item; pass it through quote or toJson');
}

/** Looks like the output of `quote` or `toJson`. */
const isJson = (text: string) => /^["[{]/.test(text) && !text.includes('\n');

/** Reads a template's output as YAML. Most is one word or JSON, which needs no YAML parser. */
export function readOutput(text: string, budget: Budget): unknown {
  if (isPlain(text)) {
    const value = resolvePlain(text);
    if (typeof value === 'number' && !Number.isFinite(value)) fail('the output is not a finite number; quote it');
    return typeof value === 'bigint' ? Number(value) : value;
  }
  const json = isJson(text) ? shallowJson(text) : undefined;
  if (json !== undefined) return json;
  budget.spend(text.length / 8);
  try {
    return parseYaml(text, 'its output', { largeIntegers: 'round' });
  } catch (error) {
    if (error instanceof InputError) fail(`${error.message} (quote or toJson makes any output safe)`);
    throw error;
  }
}

/** Leaves anything that might nest too deeply to the YAML reader and its limits. */
function shallowJson(text: string): unknown {
  if (text.split(/[[{]/, 101).length > 100 || /\de\+?\d{3}/i.test(text)) return undefined;
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
