import { setImmediate as yieldToOthers, setTimeout as sleep } from 'node:timers/promises';
import type { Bundle } from '../../api/bundle.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import type { Hub } from '../hub.js';
import type { Wake } from '../waker.js';
import type { Outlook } from './outlook.js';
import { remembersOtherwise } from './pass.js';
import { StatusKeeper } from './status-keeper.js';
import type { Surveyor } from './surveyor.js';
import type { Told, Track } from './track.js';
import { watchInputs } from './triggers.js';

/** Surveys take at most a quarter of the process's time, however fast events come. */
const REST_FACTOR = 3;
const SLICE_MS = 10;

/**
 * Decides which changes deserve a pass, by running the planner on the caches: a Bundle's workflow is woken only when
 * it would do or report something new.
 */
export class BundleRouter {
  private readonly tracks = new Map<string, Track>();
  private readonly dirty = new Map<string, string>();
  private readonly status: StatusKeeper;
  private draining = false;

  constructor(
    private readonly hub: Hub,
    private readonly surveyor: Surveyor,
    private readonly wake: Wake,
  ) {
    this.status = new StatusKeeper(hub, surveyor, (...asked) => this.ask(...asked));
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
    const track = this.tracks.get(key) ?? { toldAt: 0, passing: true, deliveries: 0 };
    this.tracks.set(key, track);
    Object.assign(track, { passing: true, told: undefined });
    try {
      const result = await pass();
      Object.assign(track, { told: result?.told, toldAt: performance.now() });
      return result;
    } finally {
      track.passing = false;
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
    this.status.soon(key, track);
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

  private ask(bundle: Bundle, track: Track, reason: string): void {
    track.passing = true;
    this.wake(bundle, reason);
  }
}

function needsPass(outlook: Outlook, told: Told): boolean {
  const { remove, release, adopt, leaving, wakeAt = Infinity, shutOut } = outlook;
  if (remove.length + release.length + adopt.length > 0 || wakeAt < (told.wakeAt ?? Infinity) || shutOut < told.shutOut)
    return true;
  if (outlook.kind === 'planned') return outlook.changes.length > 0 || remembersOtherwise(outlook);
  return outlook.kind === 'deleting' && leaving.length === 0;
}
