import pLimit, { type LimitFunction } from 'p-limit';
import { messageOf } from '../api/errors.js';
import type { Log } from '../api/log.js';

export interface WorkQueueOptions {
  /** What the work is, for the log. */
  readonly title: string;
  readonly concurrency: number;
  readonly log: Log;
  readonly signal: AbortSignal;
}

const FIRST_RETRY_MS = 200;
const MAX_RETRY_MS = 30_000;
/** `setTimeout` overflows on longer waits. The job then runs early and asks again. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** Runs a job per key: never twice at once, once more if asked meanwhile, and with backoff until it stops throwing. */
export class WorkQueue {
  private readonly states = new Map<string, 'waiting' | 'running' | 'stale'>();
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly failures = new Map<string, number>();
  private readonly limit: LimitFunction;

  constructor(
    private readonly job: (key: string) => Promise<unknown>,
    private readonly options: WorkQueueOptions,
  ) {
    this.limit = pLimit(options.concurrency);
  }

  add(key: string): void {
    const state = this.states.get(key);
    if (state === 'running') this.states.set(key, 'stale');
    if (state) return;
    this.states.set(key, 'waiting');
    void this.limit(() => this.run(key));
  }

  /** Replaces the key's earlier timer. Every run clears it, so a job that wants another run must ask each time. */
  addAfter(key: string, delayMs: number): void {
    clearTimeout(this.timers.get(key));
    this.timers.set(key, setTimeout(() => this.add(key), Math.min(delayMs, MAX_TIMER_MS)).unref());
  }

  private async run(key: string): Promise<void> {
    const { title, log, signal } = this.options;
    clearTimeout(this.timers.get(key));
    this.timers.delete(key);
    if (signal.aborted) return;
    this.states.set(key, 'running');
    try {
      await this.job(key);
      this.failures.delete(key);
    } catch (error) {
      if (signal.aborted) return;
      const failures = this.failures.get(key) ?? 0;
      this.failures.set(key, failures + 1);
      log.warn({ key, error: messageOf(error) }, `${title} failed and will be tried again`);
      this.addAfter(key, Math.min(FIRST_RETRY_MS * 2 ** failures, MAX_RETRY_MS) * (0.5 + Math.random() / 2));
      // A job that writes before it fails would wake itself, and so skip its backoff.
      this.states.delete(key);
      return;
    }
    const again = this.states.get(key) === 'stale';
    this.states.delete(key);
    if (again) this.add(key);
  }
}
