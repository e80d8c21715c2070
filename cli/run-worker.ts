import { join } from 'node:path';
import { sha256 } from '../api/digest.js';
import { messageOf } from '../api/errors.js';
import type { Log } from '../api/log.js';
import { loadKubeconfig } from '../kube/kubeconfig.js';
import { freePort, LOOPBACK, retryPortClash } from '../sandbox/ports.js';
import { ensureTools } from '../sandbox/tools.js';
import { onTlsFileChange, temporalTarget } from '../temporal-config/connection.js';
import { createLog } from '../workers/log.js';
import { Vitals } from '../workers/observability/vitals.js';
import type { Metrics } from '../workers/observability/metrics.js';
import type { Settings } from '../workers/settings.js';
import { ShardWorker } from '../workers/shard.js';
import { installRuntime } from '../workers/temporal.js';
import type { KubeFlags } from './connect.js';
import { embeddedTemporal } from './embedded-temporal.js';
import { missingSystemTools, RENDER_TOOLS } from './worker-tools.js';

export interface WorkerFlags extends KubeFlags, Omit<Settings, 'removalLimits'> {
  readonly temporalPort?: number;
  readonly uiPort?: number;
  readonly logLevel: string;
  readonly removalMinimum: number;
  readonly removalBundlePercent: number;
  readonly removalClusterPercent: number;
  readonly removalWindow: number;
}

function settingsOf(flags: WorkerFlags, hubUrl: string): Settings {
  return {
    ...flags,
    // Workers of different hubs and shards can share a machine without sharing a database.
    dataDir: join(flags.dataDir, `${sha256(hubUrl).slice(0, 12)}${flags.shard && `-${flags.shard}`}`),
    removalLimits: {
      minimum: flags.removalMinimum,
      bundlePercent: flags.removalBundlePercent,
      clusterPercent: flags.removalClusterPercent,
      windowMs: flags.removalWindow,
    },
  };
}

/** Temporal's runtime is given its metrics exporter once, so both start together. */
async function startRuntime(settings: Settings, vitals: Vitals, log: Log): Promise<Metrics | undefined> {
  if (!settings.metricsPort) return void installRuntime(log);
  const sdkAddress = await retryPortClash(async () => {
    const bindAddress = `${LOOPBACK}:${await freePort()}`;
    const prometheus = { bindAddress, countersTotalSuffix: true, unitSuffix: true, useSecondsForDurations: true };
    installRuntime(log, { prometheus, globalTags: { shard: settings.shard || 'default' } });
    return bindAddress;
  });
  const { Metrics } = await import('../workers/observability/metrics.js');
  const { serveMonitoring } = await import('../workers/observability/server.js');
  const metrics = new Metrics(vitals, settings, sdkAddress);
  await serveMonitoring(vitals, metrics, settings.metricsPort, settings.bindAddress);
  return metrics;
}

/** Plain YAML needs none of the tools, so a worker carries on without those that it cannot get. */
async function prepareTools(embedded: boolean, log: Log): Promise<void> {
  const report = (message: string) => log.info({}, message);
  const [missing] = await Promise.all([
    missingSystemTools(),
    embedded && ensureTools(['temporal'], report),
    ensureTools(RENDER_TOOLS, report).catch((error: unknown) =>
      log.warn({ error: messageOf(error) }, 'tools are missing, so charts, Kustomize and patches may fail'),
    ),
  ]);
  if (missing.length > 0) log.warn({ missing }, 'tools are not on PATH, so GitRepos may fail');
}

export async function runWorker(flags: WorkerFlags): Promise<void> {
  const log = createLog(flags.logLevel, { shard: flags.shard || 'default' });
  const vitals = new Vitals();
  const stop = new AbortController();
  function leave(cause: string, exitCode: number): void {
    log.info({ cause }, 'stopping');
    process.exitCode = exitCode;
    stop.abort();
    if (vitals.phase === 'starting') process.exit();
  }
  for (const name of ['SIGINT', 'SIGTERM']) process.once(name, () => leave(name, 0));
  // A connection keeps the certificate that it was made with, and would fail for good once that expired.
  onTlsFileChange((file) => leave(`${file} has changed; start the worker again to use it`, 1));

  const temporal = temporalTarget();
  const connection = await loadKubeconfig(flags);
  const settings = settingsOf(flags, connection.server);
  const metrics = await startRuntime(settings, vitals, log);
  await prepareTools(!temporal.address, log);
  const dbFile = join(settings.dataDir, 'temporal.db');
  const server = { dbFile, namespace: temporal.namespace, port: flags.temporalPort, ui: flags.uiPort };
  const embedded = temporal.address ? undefined : embeddedTemporal(server, log);
  try {
    await new ShardWorker({
      connection,
      temporal,
      embedded,
      settings,
      log,
      vitals,
      metrics,
      signal: stop.signal,
    }).run();
  } catch (error) {
    if (!stop.signal.aborted) throw error;
  }
  // Temporal's native threads would otherwise keep the process alive.
  process.exit();
}
