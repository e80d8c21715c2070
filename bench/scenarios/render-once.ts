import { mkdir, readFile, writeFile } from 'node:fs/promises';
import { delimiter, join } from 'node:path';
import { execa } from 'execa';
import { makeApps } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { REAL, World } from '../world.js';

/** Puts a `kustomize` that counts its builds where the worker looks first. Returns the counter. */
async function countKustomizeBuilds(folder: string, env: NodeJS.ProcessEnv): Promise<() => Promise<number>> {
  const { stdout: real } = await execa('sh', ['-c', 'command -v kustomize']);
  const [bin, log] = [join(folder, 'bin'), join(folder, 'builds')];
  await mkdir(bin);
  await writeFile(log, '');
  const script = `#!/bin/sh\n[ "$1" != build ] || echo >>"${log}"\nexec "${real}" "$@"\n`;
  await writeFile(join(bin, 'kustomize'), script, { mode: 0o755 });
  Object.assign(env, { FAIRLEAD_TOOLS_DIR: folder, PATH: [bin, process.env.PATH].join(delimiter) });
  return async () => (await readFile(log)).length;
}

export const renderOnce: Scenario = {
  id: 'render-once',
  title: 'The same Kustomize input on several clusters',
  target: 'one build per Bundle, whatever the number of clusters',
  systems: ['fairlead'],
  clusters: 3,
  async run(trial) {
    const apps = makeApps(trial.scaled(20), { seed: trial.seed, objects: 10, selector: REAL, style: 'kustomize' });
    trial.describe(`${apps.length} Bundles of 10 objects to ${trial.clusters.length} real clusters`);
    const builds = await countKustomizeBuilds(trial.sandbox.folder, trial.env);
    const world = await new World(trial).start();
    await trial.measure('all Bundles are Ready', () => world.deploy(apps));
    await world.verify(apps);
    trial.record({ name: 'builds per Bundle', value: (await builds()) / apps.length, unit: '' });
  },
};
