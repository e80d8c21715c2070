import pLimit from 'p-limit';
import type { Bundle } from '../../api/bundle.js';
import { messageOf } from '../../api/errors.js';
import type { Hub } from '../hub.js';
import { remembersOtherwise } from './pass.js';
import { storeStatus } from './status-writer.js';
import { project, type Projection } from './status.js';
import type { Surveyor } from './surveyor.js';
import type { Track } from './track.js';

const DELAY_MS = 30;
const SPACING_MS = 500;
const RETRY_MS = 2000;
/** Bundles that are on the move share ten writes a second. One that comes to rest or gets stuck does not wait. */
const PATIENCE = { perBundleMs: 100, mostMs: 10_000 };
/** Looking at a status that is then put off takes at most a twentieth of the time. */
const REST_FACTOR = 20;
/** During a rollout, the progress shown in Temporal's UI is at most this old. */
const DETAILS_SPACING_MS = 3000;

interface Pending {
  phase?: 'waiting' | 'writing' | 'again';
  notBefore: number;
  /** Looks again at a status that was put off, in case nothing else does. */
  reminder?: NodeJS.Timeout;
}

/** Keeps each Bundle's status current from the caches, which needs no workflow. */
export class StatusKeeper {
  private readonly pending = new WeakMap<Track, Pending>();
  /** Since when each Bundle on the move has had something to show. */
  private readonly putOff = new Map<Track, number>();
  private readonly writes = pLimit(8);

  constructor(
    private readonly hub: Hub,
    private readonly surveyor: Surveyor,
    private readonly ask: (bundle: Bundle, track: Track, reason: string) => void,
  ) {}

  soon(key: string, track: Track, leastDelayMs = DELAY_MS): void {
    const pending = this.pending.get(track) ?? { notBefore: 0 };
    this.pending.set(track, pending);
    if (pending.phase === 'writing') pending.phase = 'again';
    if (pending.phase) return;
    pending.phase = 'waiting';
    const delay = Math.max(leastDelayMs, pending.notBefore - performance.now());
    setTimeout(() => void this.writes(() => this.attempt(key, track, pending)), delay).unref();
  }

  private async attempt(key: string, track: Track, pending: Pending): Promise<void> {
    let retryInMs: number | undefined;
    pending.phase = 'writing';
    try {
      retryInMs = await this.write(key, track, pending);
    } catch (error) {
      if (!this.hub.signal.aborted) this.hub.log.warn({ bundle: key, error: messageOf(error) }, 'cannot write status');
      retryInMs = RETRY_MS;
    }
    const again = (pending.phase as Pending['phase']) === 'again';
    pending.phase = undefined;
    if (again) this.soon(key, track);
    clearTimeout(pending.reminder);
    if (retryInMs) pending.reminder = setTimeout(() => this.soon(key, track, 0), retryInMs).unref();
    else this.putOff.delete(track);
  }

  /** Returns when to look again, if that cannot wait for the next change. */
  private async write(key: string, track: Track, pending: Pending): Promise<number | undefined> {
    const { hub } = this;
    const bundle = hub.bundles.get(key);
    if (!bundle || !hub.owns(bundle) || hub.signal.aborted) return undefined;
    // A pass changes status as it goes, so status waits a while for its end.
    const passWait = track.passing && this.waitLeft(track, SPACING_MS);
    if (passWait) return passWait;

    const began = performance.now();
    const outlook = this.surveyor.survey(bundle);
    // New memory is a pass's to store, and status must not run ahead of it.
    if (!outlook || (outlook.kind === 'planned' && remembersOtherwise(outlook))) return undefined;
    const projection = project(hub, outlook);
    const wait = projection.headline.moving && this.waitLeft(track, 0);
    if (wait) {
      pending.notBefore = began + Math.min((performance.now() - began) * REST_FACTOR, SPACING_MS);
      return wait;
    }
    this.putOff.delete(track);
    await storeStatus(hub, bundle, projection);
    if (hub.bundles.get(key) !== bundle) pending.notBefore = performance.now() + SPACING_MS;
    return this.tellWorkflow(bundle, track, projection);
  }

  private waitLeft(track: Track, leastMs: number): number {
    const now = performance.now();
    const since = this.putOff.get(track) ?? now;
    this.putOff.set(track, since);
    const patience = Math.min(Math.max(this.putOff.size * PATIENCE.perBundleMs, leastMs), PATIENCE.mostMs);
    // The crowd may thin out long before the wait is over.
    return Math.min(Math.max(since + patience - now, 0), SPACING_MS);
  }

  /** Asks for a pass if what Temporal shows of the Bundle is out of date. */
  private tellWorkflow(bundle: Bundle, track: Track, { headline, fields }: Projection): number | undefined {
    const { told } = track;
    if (!told || track.passing) return undefined;
    const { state, moving } = headline;
    const advanced = moving && told.ready !== fields.display?.readyClusters;
    if (told.state === state && !advanced) return undefined;
    // A delivery ends with a pass of its own.
    const urgent = told.state !== state && track.deliveries === 0;
    const wait = track.toldAt + (urgent ? SPACING_MS : DETAILS_SPACING_MS) - performance.now();
    if (wait > 0) return Math.min(wait, SPACING_MS);
    this.ask(bundle, track, told.state === state ? 'progress' : `it is now ${state}`);
    return undefined;
  }
}
