export const DAY_MS = 86_400_000;

/** A change of a zone's offset: at the instant `at`, it goes from `before` to `after` milliseconds ahead of UTC. */
export interface ClockChange {
  readonly at: number;
  readonly before: number;
  readonly after: number;
}

export class TimeZone {
  private static readonly known = new Map<string, TimeZone>();

  /** Undefined unless `name` is an IANA zone. */
  static named(name: string): TimeZone | undefined {
    const key = name.toLowerCase();
    // Offsets such as +01:00 are zones only in some versions of Node.
    if (!/^[a-z]/.test(key)) return undefined;
    try {
      if (!this.known.has(key)) this.known.set(key, new TimeZone(name));
    } catch {
      return undefined;
    }
    return this.known.get(key);
  }

  private readonly format: Intl.DateTimeFormat;

  private constructor(timeZone: string) {
    this.format = new Intl.DateTimeFormat('en-US', { timeZone, timeZoneName: 'longOffset' });
  }

  offsetAt(instant: number): number {
    const [, sign, hours = 0, minutes = 0] = /GMT([-+])(\d\d):(\d\d)/.exec(this.format.format(instant)) ?? [];
    return (sign === '-' ? -1 : 1) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  }

  /** The change within a day of `instant`. Without one, `before` equals `after`. */
  changeNear(instant: number): ClockChange {
    const start = Math.floor(instant / 1000) * 1000 - DAY_MS;
    const [before, after] = [this.offsetAt(start), this.offsetAt(start + 2 * DAY_MS)];
    if (before === after) return { at: instant, before, after };
    return { at: firstSecond(start, start + 2 * DAY_MS, (time) => this.offsetAt(time) !== before), before, after };
  }

  /** The first instant at which the clock shows `wall`, or has jumped past it. */
  instantOf(wall: number): number {
    if (wall === Infinity) return wall;
    const { at, before, after } = this.changeNear(wall);
    return before === after || wall - before < at ? wall - before : Math.max(at, wall - after);
  }
}

/** Bisects whole seconds for the first time in (`from`, `to`] that passes `test`, which `to` does and `from` does not. */
export function firstSecond(from: number, to: number, test: (time: number) => boolean): number {
  let [low, high] = [Math.floor(from / 1000), Math.ceil(to / 1000)];
  while (high - low > 1) {
    const middle = Math.floor((low + high) / 2);
    if (test(middle * 1000)) high = middle;
    else low = middle;
  }
  return high * 1000;
}
