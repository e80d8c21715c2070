import type { Resync } from '../activities/contract.js';

const JITTER = 0.2;
const LONGEST_CATCH_UP_MS = 30_000;

/** Draws a deadline in [P, 1.2 P), unless there is one for this period already. Redrawing would bunch or starve resyncs. */
export function keepOrDraw(
  kept: Resync | undefined,
  periodMs: number,
  now: number,
  random: () => number,
): Resync | undefined {
  if (periodMs <= 0) return undefined;
  if (kept?.periodMs === periodMs) return kept;
  return { periodMs, at: now + Math.floor(periodMs * (1 + JITTER * random())) };
}

/** Deadlines that passed during an outage would all fire together, so a very late one waits a little longer. */
export function catchUpDelay({ periodMs, at }: Resync, now: number, random: () => number): number {
  const window = periodMs * JITTER;
  return now - at > window ? Math.floor(random() * Math.min(window, LONGEST_CATCH_UP_MS)) : 0;
}
