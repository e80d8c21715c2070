import { setImmediate as yieldToOthers, setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Bundle } from '../../api/bundle.js';
import { messageOf } from '../../api/errors.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import type { Hub } from '../hub.js';
import type { Wake } from '../waker.js';
import type { Outlook } from './outlook.js';
import { remembersOtherwise } from './pass.js';
import { storeStatus } from './status-writer.js';
import { project } from './status.js';
import type { Surveyor } from './surveyor.js';
import { watchInputs } from './triggers.js';

/** What a Bundle's workflow was last told. */
export interface Told {
  readonly state: string;
  readonly ready: string | undefined;
  readonly wakeAt: number | undefined;
  readonly shutOut: number;
}

interface Track {
  /** Undefined after a failed pass: the workflow retries that by itself, with backoff. */
  told?: Told;
  toldAt: number;
  /** A pass is running, or has been asked for. Whatever happens meanwhile is considered when it ends. */
  passing: boolean;
  /** Set while a pass is running. */
  passBeganAt?: number;
  deliveries: number;
  /** Set while a status write is waiting for its turn or is under way. */
  projecting?: 'waiting' | 'writing' | 'again';
  projectedAt: number;
}

/** Surveys take at most a quarter of the process's time, however fast events come. */
const REST_FACTOR = 3;
const SLICE_MS = 10;
const STATUS_DELAY_MS = 30;
const STATUS_SPACING_MS = 500;
/** A pass changes status as it goes, so status waits for its end. Many passes at once share ten writes a second. */
const PASS_SPACING = { perPassMs: 100, leastMs: 500, mostMs: 10_000 };
/** During a rollout, the progress shown in Temporal's UI is at most this old. */
const DETAILS_SPACING_MS = 3000;

/**
 * Decides which changes deserve a pass, by running the planner on the caches: a Bundle's workflow is woken only when
 * it would do or report something new. It also keeps Bundle status current, which needs no workflow.
 */
export class BundleRouter {
  private readonly tracks = new Map<string, Track>();
  private readonly dirty = new Map<string, string>();
  private readonly statusWrites = pLimit(8);
  private passes = 0;
  private draining = false;

  constructor(
    private readonly hub: Hub,
    private readonly surveyor: Surveyor,
    private readonly wake: Wake,
  ) {
    watchInputs(hub, surveyor, (bundle, reason) => this.consider(bundle, reason), wake);
    hub.bundles.onChange((next, previous) => {
      if (previous && !(next && hub.owns(next))) this.tracks.delete(keyOf(previous.metadata));
    });
  }

  async duringPass<T extends { readonly told: Told } | undefined>(
    bundle: ObjectRef & { readonly uid: string },
    pass: () => Promise<T>,
  ): Promise<T> {
    // The run of a deleted Bundle can make its last pass after the first of a new Bundle with that name.
    if (!this.hub.subject(this.hub.bundles, bundle)) return pass();
    const key = keyOf(bundle);
    const track = this.tracks.get(key) ?? { toldAt: 0, passing: true, deliveries: 0, projectedAt: -Infinity };
    this.tracks.set(key, track);
    Object.assign(track, { passing: true, told: undefined, passBeganAt: performance.now() });
    this.passes++;
    try {
      const result = await pass();
      Object.assign(track, { told: result?.told, toldAt: performance.now() });
      return result;
    } finally {
      this.passes--;
      Object.assign(track, { passing: false, passBeganAt: undefined });
      if (this.hub.bundles.get(key)) this.consider(bundle, 'more to do');
      else this.tracks.delete(key);
    }
  }

  /** A delivery ends with a pass of its own, so a change of state during one needs no signal. */
  async duringDelivery<T>(bundle: ObjectRef, deliver: () => Promise<T>): Promise<T> {
    const track = this.tracks.get(keyOf(bundle)) ?? { deliveries: 0 };
    track.deliveries++;
    try {
      return await deliver();
    } finally {
      track.deliveries--;
    }
  }

  private consider(bundle: ObjectRef | undefined, reason: string): void {
    const key = bundle && keyOf(bundle);
    if (!key || !this.tracks.has(key)) return;
    this.dirty.set(key, reason);
    if (!this.draining) void this.drain();
  }

  private async drain(): Promise<void> {
    this.draining = true;
    await yieldToOthers();
    while (this.dirty.size > 0 && !this.hub.signal.aborted) {
      const began = performance.now();
      for (const [key, reason] of this.dirty) {
        this.dirty.delete(key);
        try {
          this.review(key, reason);
        } catch (error) {
          this.hub.log.error({ bundle: key, err: error }, 'cannot survey the Bundle');
        }
        if (performance.now() - began > SLICE_MS) break;
      }
      await sleep(Math.max(2, (performance.now() - began) * REST_FACTOR));
    }
    this.draining = false;
  }

  private review(key: string, reason: string): void {
    const [bundle, track] = [this.hub.bundles.get(key), this.tracks.get(key)];
    if (!bundle || !track || !this.hub.owns(bundle)) return;
    if (!this.defersStatus(track)) this.projectSoon(key, track);
    // A new generation has its signal on the way already.
    if (
      track.passing ||
      !track.told ||
      !(bundle.metadata.deletionTimestamp || this.surveyor.dossierOf(bundle).isCurrent(bundle))
    )
      return;
    const outlook = this.surveyor.survey(bundle);
    if (!outlook || needsPass(outlook, track.told)) this.ask(bundle, track, reason);
  }

  /** Nothing is lost by this: the end of a pass brings another review. */
  private defersStatus({ passBeganAt, projectedAt }: Track): boolean {
    const { perPassMs, leastMs, mostMs } = PASS_SPACING;
    const spacing = Math.min(Math.max(this.passes * perPassMs, leastMs), mostMs);
    return passBeganAt !== undefined && performance.now() - Math.max(passBeganAt, projectedAt) < spacing;
  }

  private ask(bundle: Bundle, track: Track, reason: string): void {
    track.passing = true;
    this.wake(bundle, reason);
  }

  private projectSoon(key: string, track: Track, leastDelayMs = STATUS_DELAY_MS): void {
    if (track.projecting === 'writing') track.projecting = 'again';
    if (track.projecting) return;
    track.projecting = 'waiting';
    const delay = Math.max(leastDelayMs, track.projectedAt + STATUS_SPACING_MS - performance.now());
    setTimeout(() => void this.statusWrites(() => this.writeStatus(key, track)), delay).unref();
  }

  private async writeStatus(key: string, track: Track): Promise<void> {
    let retryInMs: number | undefined;
    track.projecting = 'writing';
    try {
      const bundle = this.hub.bundles.get(key);
      const outlook = bundle && this.hub.owns(bundle) && !this.hub.signal.aborted && this.surveyor.survey(bundle);
      // New memory is a pass's to store, and status must not run ahead of it.
      if (outlook && !(outlook.kind === 'planned' && remembersOtherwise(outlook))) {
        const projection = project(this.hub, outlook);
        await storeStatus(this.hub, bundle, projection);
        if (this.hub.bundles.get(key) !== bundle) track.projectedAt = performance.now();
        const { state, moving } = projection.headline;
        const { told } = track;
        if (told && !track.passing) {
          const advanced = moving && told.ready !== projection.fields.display?.readyClusters;
          const old = performance.now() - track.toldAt > DETAILS_SPACING_MS;
          if (told.state !== state && (old || track.deliveries === 0)) this.ask(bundle, track, `it is now ${state}`);
          else if (advanced && old) this.ask(bundle, track, 'progress');
          else if (advanced || told.state !== state) retryInMs = STATUS_SPACING_MS;
        }
      }
    } catch (error) {
      if (!this.hub.signal.aborted) this.hub.log.warn({ bundle: key, error: messageOf(error) }, 'cannot write status');
      retryInMs = 2000;
    }
    const again = (track.projecting as Track['projecting']) === 'again';
    track.projecting = undefined;
    if (again || retryInMs) this.projectSoon(key, track, retryInMs);
  }
}

function needsPass(outlook: Outlook, told: Told): boolean {
  const { remove, release, adopt, leaving, wakeAt = Infinity, shutOut } = outlook;
  if (remove.length + release.length + adopt.length > 0 || wakeAt < (told.wakeAt ?? Infinity) || shutOut < told.shutOut)
    return true;
  if (outlook.kind === 'planned') return outlook.changes.length > 0 || remembersOtherwise(outlook);
  return outlook.kind === 'deleting' && leaving.length === 0;
}
