import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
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
import { Runs } from './runs.js';
import type { Settings } from './settings.js';
import { connectTemporal, createWorker, installRuntime, prepareNamespace } from './temporal.js';

const FEATURES: readonly StartFeature[] = [startClusters, startSchedules, startSources, startPolicies, startAgents];

/** More than bulk writes may use, so that a small change finds a connection free. */
const HUB_CONNECTIONS = 48;
const DRAIN_MS = 1000;

export interface ShardOptions {
  readonly connection: Connection;
  readonly temporal: TemporalTarget;
  readonly settings: Settings;
  readonly log: Log;
  /** Asks for an orderly stop. */
  readonly signal: AbortSignal;
}

/** Serves one shard from the moment that this process holds its Lease. It throws if the Lease is lost. */
export async function runShard({ connection, temporal, settings, log, signal }: ShardOptions): Promise<void> {
  const { shard, systemNamespace } = settings;
  const leaseClient = new KubeClient(connection, { connections: 2 });
  await ensureNamespace(leaseClient, systemNamespace);
  installRuntime(log);
  const client = await connectTemporal(temporal, log, signal);

  // A standby keeps its caches warm, so that taking over costs no list.
  const stop = new AbortController();
  setMaxListeners(0, stop.signal);
  const hubClient = new KubeClient(connection, { connections: HUB_CONNECTIONS });
  const hub = new Hub({ client: hubClient, shard, systemNamespace, log, signal: stop.signal });
  await hub.sync();
  await listenForWebhooks(hub, settings);

  const lease = await acquireLease(
    leaseClient,
    { namespace: systemNamespace, name: shardLeaseName(shard) },
    { durationSeconds: settings.leaseSeconds, log, signal, onStandby: (holder) => log.info({ holder }, 'standing by') },
  );
  fenceWrites(lease.held);
  const features: Feature[] = [];
  try {
    const namespaceId = await prepareNamespace(client);
    const runs = new Runs(client, hub);
    const { direct, ...bundles } = await startBundles({ hub, runs, settings });
    features.push(bundles);
    for (const start of FEATURES) features.push(await start({ hub, runs, direct, settings }));
    const activities = Object.assign({}, ...features.map((feature) => feature.activities)) as object;
    const worker = await createWorker(client, shard, activities, settings.cachedWorkflows);
    const running = worker.run();
    void runs.supervise(namespaceId);
    log.info({ temporal: temporal.address }, 'worker ready');

    const asked = new Promise<void>((resolve) =>
      signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve()),
    );
    const lost = await Promise.race([running, asked, lease.lost]);
    if (lost) throw new Error(`lost the Lease of this shard: ${lost}`);
    log.info({}, 'draining');
    if (worker.getState() === 'RUNNING') worker.shutdown();
    await Promise.race([running, sleep(DRAIN_MS)]);
  } finally {
    stop.abort(new Error('the worker is stopping'));
    await Promise.race([Promise.allSettled(features.map(async (feature) => feature.stop?.())), sleep(DRAIN_MS / 2)]);
    await lease.release();
  }
}
