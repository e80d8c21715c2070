import { setTimeout as sleep } from 'node:timers/promises';

/** The longest that a read waits for the one before it, which may be on a connection that has gone silent. */
const PATIENCE_MS = 50;

/**
 * Lets passes that need the same live read at about the same time share one request. A caller only ever joins a read
 * that has not begun, so what it gets is as fresh as a read of its own.
 */
export class SharedReads {
  private readonly running = new Map<string, Promise<unknown>>();
  private readonly queued = new Map<string, Promise<unknown>>();

  read(key: string, request: () => Promise<unknown>): Promise<unknown> {
    const begin = () => {
      this.queued.delete(key);
      const reading = request().finally(() => this.running.get(key) === reading && this.running.delete(key));
      this.running.set(key, reading);
      return reading;
    };
    const earlier = this.running.get(key);
    let next = this.queued.get(key);
    if (!next && earlier) this.queued.set(key, (next = Promise.race([earlier, sleep(PATIENCE_MS)]).then(begin, begin)));
    return next ?? begin();
  }
}
