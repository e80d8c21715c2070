import { once, setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import type { Worker } from '@temporalio/worker';
import type { Log } from '../api/log.js';
import { shardLeaseName } from '../api/shards.js';
import { Hub } from '../hub/hub.js';
import { KubeClient } from '../kube/client.js';
import { fenceWrites } from '../kube/fence.js';
import { acquireLease } from '../kube/lease.js';
import { ensureNamespace } from '../kube/namespaces.js';
import type { Connection } from '../kube/transport.js';
import type { TemporalTarget } from '../temporal-config/connection.js';
import type { Feature, StartFeature } from './feature.js';
import { startAgents } from './features/agents.js';
import { startBundles } from './features/bundles.js';
import { startClusters } from './features/clusters.js';
import { startPolicies } from './features/policies.js';
import { startSchedules } from './features/schedules.js';
import { listenForWebhooks, startSources } from './features/sources.js';
import type { Metrics } from './observability/metrics.js';
import type { Vitals } from './observability/vitals.js';
import { assertFleetStopped, preflight } from './preflight.js';
import { Runs } from './runs.js';
import type { Settings } from './settings.js';
import { connectTemporal, createWorker, prepareNamespace, untilTemporalAnswers } from './temporal.js';

const FEATURES: readonly StartFeature[] = [startClusters, startSchedules, startSources, startPolicies, startAgents];

/** More than bulk writes may use, so that a small change finds a connection free. */
const HUB_CONNECTIONS = 48;
const DRAIN_MS = 1000;

/** A Temporal of the worker's own. It runs only under the Lease, so that two workers never have its database open. */
export interface OwnTemporal {
  /** Resolves with its address. */
  start(): Promise<string>;
  /** Keeps it running, and rejects when that proves impossible. */
  keepAlive(): Promise<never>;
  stop(): Promise<void>;
}

export interface ShardOptions {
  readonly connection: Connection;
  readonly temporal: TemporalTarget;
  /** Given when `temporal` has no address. */
  readonly embedded?: OwnTemporal;
  readonly settings: Settings;
  readonly log: Log;
  readonly vitals: Vitals;
  readonly metrics?: Metrics;
  /** Asks for an orderly stop. */
  readonly signal: AbortSignal;
}

/** One worker process, from standing by to handing its shard over. */
export class ShardWorker {
  private readonly stop = new AbortController();
  private readonly hub: Hub;
  private readonly features: Feature[] = [];
  private polling?: { readonly worker: Worker; readonly ended: Promise<void> };

  constructor(private readonly options: ShardOptions) {
    const { connection, settings, log, vitals } = options;
    const { shard, systemNamespace } = settings;
    setMaxListeners(0, this.stop.signal);
    const client = new KubeClient(connection, { connections: HUB_CONNECTIONS });
    vitals.hub = this.hub = new Hub({ client, shard, systemNamespace, log, signal: this.stop.signal });
  }

  /** Ends soon after the signal; while still `starting` it holds nothing, and may simply be abandoned. It throws if the Lease is lost. */
  async run(): Promise<void> {
    const { connection, settings, log, vitals, embedded, signal } = this.options;
    const asked = once(signal, 'abort');
    await this.standBy();
    vitals.phase = 'standby';
    const lease = await acquireLease(
      new KubeClient(connection, { connections: 2 }),
      { namespace: settings.systemNamespace, name: shardLeaseName(settings.shard) },
      {
        durationSeconds: settings.leaseSeconds,
        log,
        signal,
        onStandby: (holder) => log.info({ holder }, 'standing by'),
      },
    );
    fenceWrites(lease.held);
    log.info({}, 'took the Lease');
    const lost = lease.lost.then((cause) => Promise.reject(new Error(`lost the Lease of this shard: ${cause}`)));
    try {
      await Promise.race([this.serve(), lost, asked]);
      vitals.phase = 'stopping';
      await this.drain();
    } finally {
      this.stop.abort(new Error('the worker is stopping'));
      const stopped = Promise.allSettled(this.features.map(async (feature) => feature.stop?.()));
      await Promise.race([stopped, sleep(DRAIN_MS / 2)]);
      await embedded?.stop();
      await lease.release();
    }
  }

  /** Whatever can fail without the Lease fails here, while the worker that this one would replace is still running. */
  private async standBy(): Promise<void> {
    const { hub } = this;
    const { temporal, embedded, settings } = this.options;
    await preflight(hub.client, settings.systemNamespace);
    await ensureNamespace(hub.client, settings.systemNamespace);
    // Warm caches mean that taking over costs no list.
    await hub.sync();
    await listenForWebhooks(hub, settings);
    if (!embedded) await this.reachTemporal(temporal);
  }

  private reachTemporal(target: TemporalTarget): Promise<{ client: Client; namespaceId: string }> {
    const { log, vitals, signal } = this.options;
    return untilTemporalAnswers(target, log, signal, async () => {
      const client = (vitals.temporal ??= await connectTemporal(target));
      return { client, namespaceId: await prepareNamespace(client) };
    });
  }

  private async serve(): Promise<void> {
    const { temporal, embedded, settings } = this.options;
    // A standby can come by its Lease while Fleet is being brought back.
    await assertFleetStopped(this.hub.client, settings.systemNamespace);
    if (!embedded) return this.poll(temporal);
    const address = await embedded.start();
    await Promise.race([this.poll({ address, namespace: temporal.namespace }), embedded.keepAlive()]);
  }

  private async poll(target: TemporalTarget): Promise<void> {
    const { hub, features } = this;
    const { settings, log, vitals, metrics, signal } = this.options;
    const { client, namespaceId } = await this.reachTemporal(target);
    const runs = new Runs(client, hub, metrics?.signalSent);
    const { direct, ...bundles } = await startBundles({ hub, runs, settings });
    features.push(bundles);
    for (const start of FEATURES) features.push(await start({ hub, runs, direct, settings }));
    const activities = Object.assign({}, ...features.map((feature) => feature.activities)) as object;
    const worker = await createWorker(
      client,
      settings.shard,
      metrics?.timed(activities) ?? activities,
      settings.cachedWorkflows,
    );
    if (signal.aborted) return;

    this.polling = { worker, ended: worker.run() };
    void runs.supervise(namespaceId);
    vitals.phase = 'active';
    vitals.serving = { runs, features };
    log.info({ temporal: target.address }, 'worker ready');
    await this.polling.ended;
  }

  private async drain(): Promise<void> {
    if (this.polling?.worker.getState() !== 'RUNNING') return;
    this.options.log.info({}, 'draining');
    this.polling.worker.shutdown();
    await Promise.race([this.polling.ended, sleep(DRAIN_MS)]);
  }
}
