import { setTimeout as sleep } from 'node:timers/promises';
import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { Cluster } from '../../api/cluster.js';
import { InputError } from '../../api/errors.js';
import { keyOf, type ObjectRef } from '../../api/object.js';
import type { Probes } from '../../planning/cluster-status.js';
import type { Outcome } from '../engine.js';
import type { ClusterConnection } from '../site.js';
import type { Route } from './connections.js';
import { causeOf, Follower } from './follower.js';
import type { DirectHostOptions } from './options.js';

export type { DirectHostOptions } from './options.js';
export type { ClusterConnection } from '../site.js';

export interface Delivered {
  readonly applied: number;
  readonly removed: number;
  readonly failed: number;
  readonly waiting: number;
  readonly unreachable: number;
  readonly retryInMs?: number;
}

export interface DirectHost extends Probes {
  /** Whether `deliver` would do anything now. Synchronous and cheap. */
  hasWork(bundle: ObjectRef): boolean;
  /**
   * Does what is due for a Bundle's direct clusters, skipping those already being worked on or not answering.
   * A cluster's own trouble goes into status and is never thrown.
   */
  deliver(bundle: ObjectRef, options: { readonly full: boolean }, signal: AbortSignal): Promise<Delivered>;
  /** The pooled connection; ask each time, as it is rebuilt when the Secret changes. A bad kubeconfig is an `InputError`. */
  connection(cluster: Cluster): Promise<ClusterConnection>;
  stop(): void;
}

/** How long a delivery waits for a cluster that has never been probed. One that answers later wakes the Bundle. */
const FIRST_CONTACT_MS = 250;

async function firstContact(route: Route): Promise<void> {
  const probed = route.loaded.then(() => route.link?.probed).catch(() => undefined);
  await Promise.race([probed, sleep(FIRST_CONTACT_MS)]);
}

/** Delivers to the clusters that the hub reaches through their kubeconfigs. */
export function createDirectHost(options: DirectHostOptions): DirectHost {
  const follower = new Follower(options);
  const { connections } = follower;
  const dueAt = (deployment: BundleDeployment) => follower.engineOf(deployment)?.dueAt(deployment) ?? Infinity;
  const stop = () => follower.stop();
  options.signal.addEventListener('abort', stop);

  async function deliverOne(
    known: BundleDeployment,
    full: boolean,
    signal: AbortSignal,
  ): Promise<Outcome | 'unreachable'> {
    const cluster = follower.clusterFor(known);
    if (!cluster) return 'unchanged';
    const route = connections.open(cluster);
    if (!follower.engineOf(known) && !causeOf(route)) await firstContact(route);
    const deployment = options.deployments.get(known.metadata);
    if (!deployment) return 'unchanged';
    const engine = follower.engineOf(deployment);
    if (!engine) return causeOf(route) ? 'unreachable' : 'waiting';
    if (!full && engine.dueAt(deployment) > Date.now()) return 'unchanged';
    try {
      return await engine.run(deployment, { full }, signal);
    } catch (error) {
      // An engine stops when its cluster goes silent.
      if (follower.engineOf(deployment) === engine) throw error;
      return 'unreachable';
    }
  }

  return {
    hasWork(bundle) {
      const now = Date.now();
      return options.deploymentsOf(bundle).some((deployment) => dueAt(deployment) <= now);
    },

    async deliver(bundle, { full }, signal) {
      const runs = await Promise.allSettled(options.deploymentsOf(bundle).map((one) => deliverOne(one, full, signal)));
      signal.throwIfAborted();
      const counts = { applied: 0, removed: 0, failed: 0, waiting: 0, unreachable: 0 };
      for (const run of runs) {
        if (run.status === 'rejected') throw run.reason;
        if (run.value !== 'unchanged') counts[run.value]++;
      }
      const next = options.deploymentsOf(bundle).reduce((soonest, one) => Math.min(soonest, dueAt(one)), Infinity);
      return next === Infinity ? counts : { ...counts, retryInMs: Math.max(1, Math.ceil(next - Date.now())) };
    },

    async connection(cluster) {
      const route = connections.open(options.clusters.get(cluster.metadata) ?? cluster);
      for (let loaded; loaded !== route.loaded;) await (loaded = route.loaded);
      if (route.link) return route.link;
      throw route.problem
        ? new InputError(route.problem)
        : new Error(`the connection to ${keyOf(cluster.metadata)} was closed`);
    },

    probeOf(cluster) {
      const route = connections.peek(cluster);
      const cause = causeOf(route);
      return { ended: Boolean(cause ?? route?.link?.up), cause };
    },

    onProbeChange: (listener) => void follower.probeListeners.push(listener),
    stop,
  };
}
