import { setMaxListeners } from 'node:events';
import type { BundleDeployment } from '../api/bundle-deployment.js';
import { silentLog, type Log } from '../api/log.js';
import { keyOf } from '../api/object.js';
import { ApiError } from '../kube/errors.js';
import type { Hub } from './hub.js';
import { Site, type ClusterConnection } from './site.js';
import { sweepOrphans, type SweepScope } from './sweep.js';
import { Tracker, type Outcome, type Surroundings } from './tracker.js';

export type { Outcome } from './tracker.js';

export interface EngineOptions extends Partial<Pick<Surroundings, 'slackMs' | 'onRemoved' | 'onSilence'>> {
  readonly connection: ClusterConnection;
  readonly hub: Hub;
  /** A BundleDeployment has work to do now. The host should call `run`. */
  readonly onDue: Surroundings['onDue'];
  readonly log?: Log;
}

/** An API server that is restarting refuses watches for a moment, which is not worth a word in every status. */
const WATCH_GRACE_MS = 30_000;

/**
 * Delivery to one cluster, the same for both hosts. The host tells it of each BundleDeployment with `observe`, and calls
 * `run` when `onDue` or `dueAt` says so. Between runs, the engine writes health and drift to status by itself.
 */
export class Engine {
  private readonly stopped = new AbortController();
  private readonly trackers = new Map<string, Tracker>();
  /** By namespace, the trackers that wait on another BundleDeployment. */
  private readonly listeners = new Map<string | undefined, Set<Tracker>>();
  private readonly stirred = new Set<string | undefined>();
  private readonly around: Surroundings;
  private watchesFailed = false;

  constructor({ connection, log = silentLog, ...options }: EngineOptions) {
    const { signal } = this.stopped;
    setMaxListeners(0, signal);
    this.around = {
      slackMs: 0,
      onRemoved: () => Promise.resolve(),
      onSilence: () => undefined,
      ...options,
      site: new Site(connection, { signal, log, onWatchHealth: (error) => this.noteWatchHealth(error) }),
      log,
      signal,
      watchesFailing: () => this.watchesFailed,
    };
  }

  /** Takes in a new or changed BundleDeployment. One with a `deletionTimestamp` is uninstalled. */
  observe(deployment: BundleDeployment): void {
    this.trackerOf(deployment).update(deployment);
    this.siblingChanged(deployment);
  }

  /** Stops following a BundleDeployment, and leaves the cluster as it is. */
  forget(deployment: BundleDeployment): void {
    const tracker = this.trackers.get(keyOf(deployment.metadata));
    if (tracker && tracker.ledger.deployment.metadata.uid === deployment.metadata.uid) this.drop(tracker);
    this.siblingChanged(deployment);
  }

  /** When there will next be work on it, in epoch milliseconds: Infinity if there is none, or it is being worked on. */
  dueAt(deployment: BundleDeployment): number {
    return this.trackerOf(deployment).due()?.at ?? Infinity;
  }

  isRunning(deployment: BundleDeployment): boolean {
    return this.trackers.get(keyOf(deployment.metadata))?.running ?? false;
  }

  /** Does what is due, and writes the status. `full` checks the cluster itself first. It throws only when aborted. */
  async run(deployment: BundleDeployment, { full }: { readonly full: boolean }, signal: AbortSignal): Promise<Outcome> {
    const tracker = this.trackerOf(deployment);
    const outcome = await tracker.run(full, signal);
    const { namespace } = deployment.metadata;
    if (Object.values(tracker.ledger.retries).some((retry) => retry.listens)) {
      this.listeners.set(namespace, (this.listeners.get(namespace) ?? new Set()).add(tracker));
    } else {
      this.listeners.get(namespace)?.delete(tracker);
    }
    return outcome;
  }

  /** Uninstalls or reports one Cluster's orphaned releases, and closes the watches that nothing needs any more. */
  async sweep(scope: SweepScope): Promise<boolean> {
    const { site, hub, signal, log } = this.around;
    const isBusy = (name: string) => this.isRunning({ metadata: { namespace: scope.namespace, name } });
    const complete = await sweepOrphans({ ...scope, site, hub, signal, isBusy }, log);
    const trackers = [...this.trackers.values()];
    if (trackers.some((tracker) => tracker.running)) return complete;
    const monitors = trackers.flatMap(({ ledger }) => ledger.monitor ?? []);
    site.live.closeExcept(monitors.flatMap(({ slots, leftovers }) => [...slots, ...leftovers]));
    return complete;
  }

  stop(): void {
    for (const tracker of this.trackers.values()) this.drop(tracker);
    this.stopped.abort(new Error('delivery to the cluster was stopped'));
  }

  private trackerOf(deployment: BundleDeployment): Tracker {
    const key = keyOf(deployment.metadata);
    const known = this.trackers.get(key);
    if (known && known.ledger.deployment.metadata.uid === deployment.metadata.uid) return known;
    if (known) this.drop(known);
    const tracker = new Tracker(this.around, deployment);
    if (this.stopped.signal.aborted) tracker.close();
    else this.trackers.set(key, tracker);
    return tracker;
  }

  private drop(tracker: Tracker): void {
    tracker.close();
    this.trackers.delete(tracker.ledger.key);
    this.listeners.get(tracker.ledger.deployment.metadata.namespace)?.delete(tracker);
  }

  /** Lets those that wait on a BundleDeployment look again. A host calls it for the ones that other shards deliver. */
  siblingChanged({ metadata: { namespace } }: BundleDeployment): void {
    if (!this.listeners.get(namespace)?.size || this.stirred.has(namespace)) return;
    this.stirred.add(namespace);
    setImmediate(() => {
      this.stirred.delete(namespace);
      for (const tracker of this.listeners.get(namespace) ?? []) tracker.arm();
    });
  }

  private noteWatchHealth(error: unknown): void {
    if (error && !(error instanceof ApiError)) this.around.onSilence();
    const review = () => {
      this.watchesFailed = this.around.site.live.isFailing();
      for (const tracker of this.trackers.values()) tracker.publishSoon();
    };
    if (error) setTimeout(() => this.around.site.live.isFailing() && review(), WATCH_GRACE_MS).unref();
    else if (this.watchesFailed) review();
  }
}
