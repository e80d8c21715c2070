import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { timeCommand, writeFolders } from '../command-line.js';
import { makeApps, numbered, WORKSPACE } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { SIMULATED, simulatedClusters, World } from '../world.js';

const BUNDLES = 10;

export const commands: Scenario = {
  id: 'commands',
  title: 'The other commands',
  target: 'none',
  systems: ['fairlead'],
  repeatsItself: true,
  async run(trial) {
    const clusters = simulatedClusters(trial.scaled(500));
    const apps = makeApps(BUNDLES, { seed: trial.seed, objects: 10, selector: SIMULATED });
    trial.describe(`${BUNDLES} Bundles on ${clusters.length} simulated clusters`);
    (await new World(trial, clusters).startConverged(apps)).stop();
    await writeFolders(trial, 'repo', apps);
    const [bundle] = numbered('app', 1);
    const run = (name: string, ...args: string[]) => timeCommand(trial, name, args);
    const save = (file: string, text: string) => writeFile(join(trial.sandbox.folder, file), text);
    const inWorkspace = ['-n', WORKSPACE];

    for (const added of numbered('added', trial.runs)) {
      await run('crds', 'crds');
      await run('validate', 'validate', 'repo');
      await run('test', 'test', `repo/${bundle}`, '-l', 'kind=simulated');
      await save('bundle.yaml', await run('apply -o -', 'apply', '-o', '-', ...inWorkspace, 'x', `repo/${bundle}`));
      await save('target.yaml', await run('target', 'target', '-b', 'bundle.yaml', ...inWorkspace));
      await run('deploy --dry-run', 'deploy', '--dry-run', '-i', 'target.yaml');
      await run('status', 'status', ...inWorkspace);
      await run('status BUNDLE', 'status', `${bundle}`, ...inWorkspace);
      await run('bundlediff', 'bundlediff', ...inWorkspace);
      await run('cluster add', 'cluster', 'add', added, '--from-kubeconfig', 'hub.kubeconfig', ...inWorkspace);
      await run('doctor', 'doctor');
      await run('schema', 'schema');
      await run('takeover --dry-run', 'takeover', '--dry-run');
      await run('explain', 'explain', `${bundle}`, `${clusters[0]?.name}`, ...inWorkspace);
      await run('history', 'history', `${bundle}`, ...inWorkspace);
      await run('approve --now', 'approve', `${bundle}`, '--now', ...inWorkspace);
      await run('pause', 'pause', `${bundle}`, ...inWorkspace);
      await run('resume', 'resume', `${bundle}`, ...inWorkspace);
      await run('reconcile', 'reconcile', `bundle/${bundle}`, ...inWorkspace);
      await trial.untilQuiet();
    }
  },
};
