import { fail, MAX_DEPTH, type Value } from './value.js';

export const MAX_STEPS = 50_000;
/** A Secret holds no more, so neither can one cluster's values. */
export const MAX_TEXT = 2 ** 20;
const CHARACTERS_PER_STEP = 32;

/** Call before building a text or list whose size a template chose. */
export function checkSize(size: number): void {
  if (size > MAX_TEXT) fail('the result is over the limit of 1 MiB');
}

/** The work left for one cluster's templates. Tenants write templates, and they run inside the shared worker. */
export class Budget {
  private steps = MAX_STEPS;
  private written = 0;

  spend(steps: number): void {
    this.steps -= steps;
    if (this.steps < 0) fail(`over the limit of ${MAX_STEPS} steps; loop over less`);
  }

  /** Pays for one pass over the top level of a value. */
  touch(value: Value): void {
    if (typeof value === 'string') {
      checkSize(value.length);
      this.spend(value.length / CHARACTERS_PER_STEP);
    } else if (Array.isArray(value)) this.spend(value.length / 8);
    else if (value instanceof Map) this.spend(value.size / 4);
  }

  /** Pays for a walk of a whole value. After this, plain recursion over it is safe: it has no cycle and is not huge. */
  walk(value: Value, depth = 0): void {
    if (depth > MAX_DEPTH) fail(`a value is nested deeper than ${MAX_DEPTH} levels, or holds itself`);
    this.spend(1);
    this.touch(value);
    if (value instanceof Map) for (const key of value.keys()) this.touch(key);
    if (value && typeof value === 'object') for (const item of value.values()) this.walk(item, depth + 1);
  }

  write(text: string): void {
    this.written += text.length;
    checkSize(this.written);
  }
}
