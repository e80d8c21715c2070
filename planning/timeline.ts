import type { Calendar } from './cron.js';
import { firstSecond, type TimeZone } from './time-zone.js';

/** A state, and the time before which it cannot change. Where windows overlap, it may go on after that. */
export interface Span {
  readonly active: boolean;
  readonly until: number;
}

/** How many edges are followed in search of a flip. Windows can overlap for ever. */
const MAX_EDGES = 40;

/** When a state next changes. If `certain` is false, it only does not change before `at`, which may be Infinity. */
export function nextFlip(spanAt: (instant: number) => Span, instant: number): { at: number; certain: boolean } {
  const { active, until } = spanAt(instant);
  let at = until;
  for (let count = 0; count < MAX_EDGES && at < Infinity; count++) {
    const next = spanAt(at);
    if (next.active !== active) return { at, certain: true };
    at = next.until;
  }
  return { at, certain: false };
}

/** One Schedule's windows in one zone. Each is [start, start + duration), in elapsed time. */
export class Timeline {
  constructor(
    private readonly calendar: Calendar,
    private readonly durationMs: number,
    private readonly zone: TimeZone,
  ) {}

  /**
   * The first start strictly after `instant`, or Infinity. A start that the clock jumps over happens at the jump. One
   * in an hour that happens twice counts the first time only, unless the Schedule runs in every hour.
   */
  nextStart(instant: number): number {
    const { at, before, after } = this.zone.changeNear(instant);
    const furthestWall = instant < at ? instant + before : Math.max(instant + after, at - 1 + before);
    const start = this.zone.instantOf(this.calendar.next(furthestWall));
    if (!this.calendar.everyHour || after >= before) return start;
    const repeated = this.calendar.next(Math.max(instant, at - 1) + after);
    return repeated < at + before ? Math.min(start, repeated - after) : start;
  }

  spanAt(instant: number): Span {
    if (this.durationMs === 0) return { active: false, until: Infinity };
    const first = this.nextStart(Math.max(0, instant - this.durationMs));
    if (first > instant) return { active: false, until: first };
    // A long window may hold a start for every second, so the last one is found by bisection.
    const isLast = (time: number) => this.nextStart(time) > instant;
    const last = isLast(first) ? first : firstSecond(first, instant, isLast);
    return { active: true, until: last + this.durationMs };
  }
}
