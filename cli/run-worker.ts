import { join } from 'node:path';
import { sha256 } from '../api/digest.js';
import { loadKubeconfig } from '../kube/kubeconfig.js';
import { startEmbeddedTemporal } from '../sandbox/temporal.js';
import { temporalTarget } from '../temporal-config/connection.js';
import { createLog } from '../workers/log.js';
import type { Settings } from '../workers/settings.js';
import { runShard } from '../workers/shard.js';
import type { KubeFlags } from './connect.js';

export interface WorkerFlags extends KubeFlags, Omit<Settings, 'removalLimits'> {
  readonly temporalPort?: number;
  readonly uiPort?: number;
  readonly logLevel: string;
  readonly removalMinimum: number;
  readonly removalBundlePercent: number;
  readonly removalClusterPercent: number;
  readonly removalWindow: number;
}

export async function runWorker(flags: WorkerFlags): Promise<void> {
  const log = createLog(flags.logLevel, { shard: flags.shard || 'default' });
  const connection = await loadKubeconfig(flags);
  const settings: Settings = {
    ...flags,
    // Workers of different hubs and shards can share a machine without sharing a database.
    dataDir: join(flags.dataDir, `${sha256(connection.server).slice(0, 12)}${flags.shard && `-${flags.shard}`}`),
    removalLimits: {
      minimum: flags.removalMinimum,
      bundlePercent: flags.removalBundlePercent,
      clusterPercent: flags.removalClusterPercent,
      windowMs: flags.removalWindow,
    },
  };
  const stop = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => stop.abort());

  const target = temporalTarget();
  const dbFile = join(settings.dataDir, 'temporal.db');
  const embedded = target.address
    ? undefined
    : await startEmbeddedTemporal({ dbFile, namespace: target.namespace, port: flags.temporalPort, ui: flags.uiPort });
  if (embedded)
    log.info({ address: embedded.address, ui: embedded.uiUrl, database: dbFile }, 'embedded Temporal started');
  try {
    const temporal = embedded ? { address: embedded.address, namespace: target.namespace } : target;
    await runShard({ connection, temporal, settings, log, signal: stop.signal });
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  } finally {
    await embedded?.stop();
  }
  // Temporal's native threads would otherwise keep the process alive.
  process.exit(0);
}
