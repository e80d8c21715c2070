import { homedir } from 'node:os';
import { join } from 'node:path';
import { InvalidArgumentError, Option, type Command } from 'commander';
import { parseDuration } from '../../api/duration.js';
import { DEFAULT_SYSTEM_NAMESPACE } from '../../api/names.js';
import { SHARD_PATTERN } from '../../api/shards.js';
import { DEFAULT_REMOVAL_LIMITS } from '../../planning/removals.js';
import { withConnectionFlags } from '../connect.js';
import { port, repeated, wholeNumber } from '../flags.js';
import type { WorkerFlags } from '../run-worker.js';

function shardId(text: string): string {
  if (text === '' || SHARD_PATTERN.test(text)) return text;
  throw new InvalidArgumentError('Use up to 63 lower-case letters, digits, dots and dashes.');
}

export default (command: Command): void => {
  const guard = DEFAULT_REMOVAL_LIMITS;
  const percent = wholeNumber(0, 100);
  const dataDir = join(process.env.XDG_STATE_HOME || join(homedir(), '.local', 'state'), 'fairlead');
  withConnectionFlags(command)
    .description('Serve one shard of a hub; without $TEMPORAL_ADDRESS, on an embedded Temporal')
    .option(
      '--shard <id>',
      'serve objects labelled fleet.cattle.io/shard-ref=<id>, not the unlabelled ones',
      shardId,
      '',
    )
    .addOption(
      new Option('--system-namespace <name>', 'where Leases and hub-wide settings live')
        .env('FAIRLEAD_SYSTEM_NAMESPACE')
        .default(DEFAULT_SYSTEM_NAMESPACE),
    )
    .addOption(
      new Option('--data-dir <folder>', 'for the embedded Temporal and the git cache')
        .env('FAIRLEAD_DATA_DIR')
        .default(dataDir),
    )
    .option('--temporal-port <port>', "the embedded Temporal's port on loopback (default: any free one)", port)
    .option('--ui-port <port>', "serve the embedded Temporal's web UI on loopback", port)
    .option('--metrics-port <port>', 'serve /metrics, /healthz and /readyz', port)
    .option('--deployment-metrics', 'also serve a series for each BundleDeployment')
    .option('--webhook-port <port>', 'accept git webhooks', port)
    .option('--bind-address <address>', 'where the metrics and webhook ports listen; empty for everywhere', '127.0.0.1')
    .option(
      '--allow-exec <command>',
      "let clusters' kubeconfigs run this credential command (repeatable)",
      repeated,
      [],
    )
    .option('--lease-seconds <n>', 'how long a dead worker keeps its shard', wholeNumber(2, 600), 15)
    .option('--cached-workflows <n>', 'how many workflows stay in memory', wholeNumber(200), 2000)
    .option(
      '--removal-minimum <n>',
      'hold removals from this many up; 0 turns the guard off',
      wholeNumber(0),
      guard.minimum,
    )
    .option(
      '--removal-bundle-percent <n>',
      'hold when a Bundle loses over this share of its clusters',
      percent,
      guard.bundlePercent,
    )
    .option(
      '--removal-cluster-percent <n>',
      'hold when a cluster or repository loses over this share of its Bundles',
      percent,
      guard.clusterPercent,
    )
    .addOption(
      new Option('--removal-window <duration>', 'how long a removal counts towards those limits')
        .argParser((text) => parseDuration(text, '--removal-window'))
        .default(guard.windowMs, '10m'),
    )
    .addOption(new Option('--log-level <level>').choices(['debug', 'info', 'warn', 'error']).default('info'))
    .action(async (flags: WorkerFlags) => (await import('../run-worker.js')).runWorker(flags));
};
