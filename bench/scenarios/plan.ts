import { writeFolders } from '../command-line.js';
import { makeApp, WORKSPACE, type App } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { SIMULATED, simulatedClusters, World } from '../world.js';

/** By folder. The last has different values on every cluster, which is the most work for `plan`. */
const FOLDERS = ['raw', 'chart', 'templated'] as const;

function appIn(folder: (typeof FOLDERS)[number], seed: number, revision: number): App {
  const values = { revision: `r${revision}-\${ .ClusterName }` };
  const spec = folder === 'templated' ? { helm: { values } } : {};
  const style = folder === 'raw' ? 'raw' : 'chart';
  return makeApp({ seed, name: `shop-${folder}`, objects: 10, selector: SIMULATED, style, revision, spec });
}

export const plan: Scenario = {
  id: 'plan',
  title: 'Plan a change',
  target: 'under 3 s for 1,000 clusters',
  notes: ['A chart with values per cluster is rendered for as many clusters as `--max-renders` allows by default.'],
  systems: ['fairlead'],
  repeatsItself: true,
  async run(trial) {
    const { seed, sandbox } = trial;
    const clusters = simulatedClusters(trial.scaled(1000));
    trial.describe(`one Bundle of 10 objects on ${clusters.length} simulated clusters`);
    (await new World(trial, clusters).startConverged(FOLDERS.map((folder) => appIn(folder, seed, 0)))).stop();

    for (const folder of FOLDERS) {
      const app = appIn(folder, seed, 1);
      await writeFolders(trial, '.', [{ ...app, bundle: { ...app.bundle, metadata: { name: folder } } }]);
      for (let run = 0; run < trial.runs; run++) {
        await trial.measure(folder, async () => {
          const { stdout, stderr } = await sandbox.cli(['plan', 'shop', folder, '-n', WORKSPACE], {
            cwd: sandbox.folder,
          });
          if (!stdout.includes(`Updated on ${clusters.length} cluster`))
            throw new Error(`plan missed clusters. ${stderr}`);
        });
      }
    }
  },
};
