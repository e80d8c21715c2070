import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { BUNDLE } from '../../api/bundle.js';
import type { Rollout } from '../../api/rollout.js';
import { timeCommand, writeFolders } from '../command-line.js';
import { submit } from '../hub.js';
import { makeApp, makeApps, numbered, WORKSPACE, type App } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { contentOf, SIMULATED, simulatedClusters, World } from '../world.js';

const BUNDLES = 10;

export const commands: Scenario = {
  id: 'commands',
  title: 'The other commands',
  target: 'none',
  notes: ['`deploy` installs on the hub itself, and `takeover` finds a hub that is already ours.'],
  systems: ['fairlead'],
  controllerManager: 'hub',
  repeatsItself: true,
  async run(trial) {
    const clusters = simulatedClusters(trial.scaled(500));
    const shape = { seed: trial.seed, objects: 10, selector: SIMULATED };
    const apps = makeApps(BUNDLES, shape);
    trial.describe(`${BUNDLES} Bundles on ${clusters.length} simulated clusters`);
    const agents = await new World(trial, clusters).startConverged(apps);
    const first = apps[0]!;
    const bundle = first.bundle.metadata.name;
    const untilOn = async (app: App, phase: Rollout['phase']) => {
      await trial.until('clusters updated', clusters.length, () => agents.running(contentOf(app)), 100);
      const phaseNow = async () => (await trial.hub.get(BUNDLE, app.bundle.metadata))?.status?.rollout?.phase;
      await trial.until(`rollouts ${phase}`, 1, async () => Number((await phaseNow()) === phase), 100);
      await trial.untilQuiet();
    };
    // A second rollout gives `rollback` one to return to.
    const second = makeApp({ ...shape, name: bundle, revision: 1 });
    await untilOn(first, 'Complete');
    await submit(trial.hub, [second]);
    await untilOn(second, 'Complete');
    await writeFolders(trial, 'repo', apps);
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
      await run('status BUNDLE', 'status', bundle, ...inWorkspace);
      await run('explain', 'explain', bundle, `${clusters[0]?.name}`, ...inWorkspace);
      await run('history', 'history', bundle, ...inWorkspace);
      await run('bundlediff', 'bundlediff', ...inWorkspace);
      await run('doctor', 'doctor');
      await run('schema', 'schema');
      await run('takeover --dry-run', 'takeover', '--dry-run');

      // The worker acts on most of these, and the next command must not pay for that.
      const write = (name: string, ...args: string[]) => run(name, ...args).then(() => trial.untilQuiet());
      await write('takeover', 'takeover');
      await write('deploy', 'deploy', '-i', 'target.yaml');
      await write('cluster add', 'cluster', 'add', added, '--from-kubeconfig', 'hub.kubeconfig', ...inWorkspace);
      await write('cluster token', 'cluster', 'token', `${added}-agent`, ...inWorkspace);
      await write('approve --now', 'approve', bundle, '--now', ...inWorkspace);
      await write('pause', 'pause', bundle, ...inWorkspace);
      await write('resume', 'resume', bundle, ...inWorkspace);
      await write('reconcile', 'reconcile', `bundle/${bundle}`, ...inWorkspace);
      await run('rollback', 'rollback', bundle, ...inWorkspace);
      await untilOn(first, 'RolledBack');
      await run('resume after a rollback', 'resume', bundle, ...inWorkspace);
      await untilOn(second, 'Complete');
    }
  },
};
