import { InputError } from '../../api/errors.js';

interface Entry<T> {
  readonly result: Promise<T>;
  bytes: number;
  usedAt: number;
}

/** Counted for each entry on top of its own size, so that many small ones are bounded too. */
const OVERHEAD_BYTES = 8192;
/** Most revisions are never asked for again after their rollout, and would fill the cache in the end. */
const IDLE_MS = 10 * 60_000;

/** Keeps the most recently used results of pure work. Callers who ask while it runs share that run. */
export class RenderCache<T> {
  private readonly entries = new Map<string, Entry<T>>();
  private bytes = 0;

  constructor(private readonly maxBytes: number) {}

  /** Bad input fails the same way each time, so an `InputError` is kept too. Any other failure is tried again. */
  get(key: string, work: () => Promise<{ value: T; bytes: number }>): Promise<T> {
    const known = this.entries.get(key);
    if (known) {
      this.entries.delete(key);
      this.entries.set(key, known);
      known.usedAt = Date.now();
      return known.result;
    }
    const result = work().then(
      ({ value, bytes }) => {
        this.settle(entry, bytes);
        return value;
      },
      (error: unknown) => {
        if (error instanceof InputError) this.settle(entry, 0);
        else this.entries.delete(key);
        throw error;
      },
    );
    const entry: Entry<T> = { result, bytes: 0, usedAt: Date.now() };
    this.entries.set(key, entry);
    return result;
  }

  private settle(settled: Entry<T>, bytes: number): void {
    settled.bytes = bytes + OVERHEAD_BYTES;
    this.bytes += settled.bytes;
    for (const [key, entry] of this.entries) {
      if (this.bytes <= this.maxBytes && Date.now() - entry.usedAt < IDLE_MS) return;
      if (entry === settled || entry.bytes === 0) continue;
      this.entries.delete(key);
      this.bytes -= entry.bytes;
    }
  }
}
