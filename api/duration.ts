import { InputError } from './errors.js';

const MILLISECONDS = { h: 3_600_000, m: 60_000, s: 1000, ms: 1, us: 1e-3, µs: 1e-3, ns: 1e-6 } as const;

/**
 * Go's duration syntax without a sign. The CRDs carry this pattern, so it must stay valid RE2. It is no literal, because
 * the build cannot escape µ in one, and a script that is all ASCII loads faster.
 */
export const DURATION_PATTERN = new RegExp('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$');

export const DURATION_HINT = 'write a number and a unit out of ms, s, m and h, such as 30s or 1h30m; a day is 24h';

/** What fits in Go's 64 bits of nanoseconds: about 292 years. */
const MAX_MILLISECONDS = 2 ** 63 / 1e6;

/** Reads a duration such as `1h30m` into milliseconds. `field` names it in the error. */
export function parseDuration(text: string, field = 'duration'): number {
  if (!DURATION_PATTERN.test(text)) {
    throw new InputError(`${field}: ${JSON.stringify(text)} is not a duration; ${DURATION_HINT}`);
  }
  let total = 0;
  for (const [, amount, unit] of text.matchAll(/([0-9.]+)([^0-9]+)/g)) {
    total += Number(amount) * MILLISECONDS[unit as keyof typeof MILLISECONDS];
  }
  if (total > MAX_MILLISECONDS) throw new InputError(`${field}: ${text} is too long; the most is 2562047h`);
  return total;
}

/** The shortest text that `parseDuration` reads back, to the millisecond: `1h30m`, `45s`, `0s`. */
export function formatDuration(milliseconds: number): string {
  let rest = Math.max(0, Math.round(milliseconds));
  let text = '';
  for (const unit of ['h', 'm', 's', 'ms'] as const) {
    const amount = Math.floor(rest / MILLISECONDS[unit]);
    if (amount > 0) text += `${amount}${unit}`;
    rest %= MILLISECONDS[unit];
  }
  return text || '0s';
}
