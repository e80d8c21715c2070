/** How long a batch may wait, in milliseconds: so much for each key in it, within bounds. */
interface Allowance {
  readonly perKey: number;
  readonly least: number;
  readonly most: number;
}

export interface Pace {
  /** The batch goes out after this much silence. */
  readonly quiet: Allowance;
  /** It also goes out at this age, however busy things are. */
  readonly age: Allowance;
}

/** One change shows almost at once, while a storm over hundreds of objects costs about ten writes a second. */
export const STATUS_PACE: Pace = {
  quiet: { perKey: 5, least: 150, most: 2000 },
  age: { perKey: 100, least: 1000, most: 30_000 },
};

/** Returns a function that notes a key as changed. Keys go to `flush` in batches, and a larger batch waits longer. */
export function debounceKeys(flush: (key: string) => void, pace: Pace = STATUS_PACE): (key: string) => void {
  const batch = new Set<string>();
  let [first, last] = [0, 0];

  const allowed = ({ perKey, least, most }: Allowance) => Math.min(Math.max(batch.size * perKey, least), most);

  function check(): void {
    const wait = Math.min(last + allowed(pace.quiet), first + allowed(pace.age)) - performance.now();
    if (wait > 0) return void setTimeout(check, wait).unref();
    const keys = [...batch];
    batch.clear();
    for (const key of keys) flush(key);
  }

  return (key) => {
    last = performance.now();
    const opens = batch.size === 0;
    batch.add(key);
    if (!opens) return;
    first = last;
    check();
  };
}
