import { isRecord } from '../../api/records.js';
import type { Budget } from './budget.js';
import { execute } from './execute.js';
import { isPlain, OutputReader, readSimple, UNPRINTABLE } from './output.js';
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

const isBlock = (text: string) => text.includes('\n') && !/ (?:\n|$)/.test(text) && !UNPRINTABLE.test(text);

export function compileText(source: string): (context: Value, budget: Budget) => string {
  const template = parseTemplate(source);
  return (context, budget) => execute(template, context, budget);
}

/** For one string among the values. */
export function compileScalar(source: string, position: Position): Render {
  const asText = compileText(source);
  if (isPlain(source)) return compileRetyped(asText, position);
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

function compileRetyped(asText: ReturnType<typeof compileText>, { column, inList }: Position): Render {
  const reader = new OutputReader();
  return (context, budget) => {
    const text = asText(context, budget);
    const simple = readSimple(text);
    if (simple !== undefined) return simple;
    const holder = reader.read(`${' '.repeat(column)}${inList ? '-' : 'value:'} ${text}\n`, budget);
    const items: unknown[] = isRecord(holder) || Array.isArray(holder) ? Object.values(holder) : [];
    return items.length === 1
      ? items[0]
      : fail('the output runs into the next key or item; pass it through quote or toJson');
  };
}

/** For a template whose whole output is YAML. */
export function compileDocument(source: string): Render {
  const asText = compileText(source);
  const reader = new OutputReader();
  return (context, budget) => reader.read(asText(context, budget), budget);
}
