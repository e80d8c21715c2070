import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { keyOf } from '../api/object.js';
import type { Delivered, DirectHost } from '../delivery/direct/host.js';
import type { PassRequest } from './contract.js';

/** The longest that a pass waits for a delivery, and so the longest that one can delay the Bundle's next edit. */
const PATIENCE_MS = 2000;

interface HeadStart {
  readonly delivered: Promise<Delivered>;
  readonly stop: AbortController;
}

/**
 * Deliveries that a pass begins itself. Most small ones end within the pass, which spares Temporal an activity and a
 * workflow task. One that takes longer is taken over by the delivery activity.
 */
export class HeadStarts {
  private readonly running = new Map<string, HeadStart>();

  constructor(private readonly direct: DirectHost) {}

  /** True if the delivery ended in time and left nothing to retry. */
  async attempt(request: PassRequest): Promise<boolean> {
    const key = keyOf(request);
    if (this.running.has(key)) return false;
    const [stop, patience] = [new AbortController(), new AbortController()];
    setMaxListeners(0, stop.signal);
    const delivered = this.direct.deliver(request, request, stop.signal).finally(() => this.running.delete(key));
    this.running.set(key, { delivered, stop });
    const finished = delivered.then(
      ({ retryInMs }) => retryInMs === undefined,
      () => false,
    );
    try {
      return await Promise.race([finished, sleep(PATIENCE_MS, false, { signal: patience.signal })]);
    } finally {
      patience.abort();
    }
  }

  /** Does what is due, and answers for a head start that is still running: `signal` aborts that too. */
  async deliver(request: PassRequest, signal: AbortSignal): Promise<Pick<Delivered, 'retryInMs'>> {
    const begun = this.running.get(keyOf(request));
    if (!begun) return this.direct.deliver(request, request, signal);
    signal.addEventListener('abort', () => begun.stop.abort(signal.reason));
    const both = await Promise.all([begun.delivered, this.direct.deliver(request, request, signal)]);
    const retries = both.flatMap(({ retryInMs }) => retryInMs ?? []);
    return { retryInMs: retries.length > 0 ? Math.min(...retries) : undefined };
  }
}
