import { readFile, writeFile } from 'node:fs/promises';
import { Command } from 'commander';
import { messageOf } from '../../api/errors.js';
import { kubeconfigText } from '../kubeconfig.js';
import { Sandbox } from '../sandbox.js';
import { CLUSTER_LABELS, fairlead, WORKSPACE } from './demo.js';
import { STEPS } from './steps/index.js';
import { workerLogPath } from './steps/worker.js';
import { welcome } from './welcome.js';

const { once } = new Command('npm start --')
  .description('Run Fairlead against real local servers, on loopback')
  .option('--once', 'stop as soon as everything is ready')
  .parse()
  .opts<{ once?: boolean }>();

let sandbox: Sandbox | undefined;
let stopping: Promise<never> | undefined;

function exit(code: number): Promise<never> {
  return (stopping ??= Promise.resolve(sandbox?.stop()).then(() => process.exit(code)));
}

async function run(): Promise<void> {
  const clusters = Object.keys(CLUSTER_LABELS);
  console.log(`Starting etcd, Temporal and ${clusters.length + 1} Kubernetes API servers: hub, ${clusters.join(', ')}`);
  console.log('  There are no nodes. A stand-in marks workloads ready, or failing if an image has the tag "broken".');
  const started = await Sandbox.start({ clusters, crds: true, temporal: 'ui', nodes: true, controllerManager: 'hub' });
  sandbox = started;
  await writeFile(started.hub.kubeconfigPath, kubeconfigText({ ...started.hub, namespace: WORKSPACE }));
  for (const step of STEPS) {
    console.log(`\n${step.title}`);
    await step.run(started, { once });
  }
  await fairlead(started, ['status']);
  console.log(`\nEverything is ready, after ${Math.round(process.uptime())} s.`);
  if (once) return exit(0);
  const suggestions = STEPS.flatMap((step) => step.suggestions?.(started) ?? []);
  console.log(`\n${await welcome(started, suggestions)}\n\nCtrl-C stops everything and removes its files.`);
}

// An interrupted `--once` has not shown that everything gets ready.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => void exit(once ? 1 : 0));

try {
  await run();
} catch (error) {
  if (!stopping) {
    const log = sandbox && (await readFile(workerLogPath(sandbox), 'utf8').catch(() => ''));
    if (log) console.error(`\nThe worker's last lines:\n${log.split('\n').slice(-20).join('\n')}`);
    console.error(`error: ${messageOf(error)}`);
  }
  await exit(1);
}
