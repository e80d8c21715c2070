import { createRequire } from 'node:module';
import type { RE2JS } from 're2js';

/** Few bundles have a pattern, and every command would pay for loading the library. */
const library = () => createRequire(import.meta.url)('re2js') as { RE2JS: typeof RE2JS };

const MAX_PATTERN_LENGTH = 1000;
const MAX_PROGRAM_SIZE = 5000;
const MAX_CACHED = 100;
const compiled = new Map<string, RE2JS | string>();

/**
 * Compiles a user's pattern, or says what is wrong with it. RE2 has Go's syntax and never backtracks: one search costs
 * at most the program's size times the text's length.
 */
export function compileRe2(pattern: string): RE2JS | string {
  if (pattern.length > MAX_PATTERN_LENGTH) return `the pattern is longer than ${MAX_PATTERN_LENGTH} characters`;
  let result = compiled.get(pattern);
  if (!result) {
    const engine = library().RE2JS;
    try {
      result = engine.compile(pattern);
      if (result.programSize() > MAX_PROGRAM_SIZE) result = 'the pattern repeats too much; use smaller {counts}';
    } catch {
      result = 'the pattern is not a valid RE2 regular expression';
    }
    if (compiled.size >= MAX_CACHED) compiled.clear();
    compiled.set(pattern, result);
  }
  return result;
}
