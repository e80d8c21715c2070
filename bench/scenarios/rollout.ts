import { submit } from '../hub.js';
import { makeApp } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { contentOf, SIMULATED, simulatedClusters, World } from '../world.js';

export const rollout: Scenario = {
  id: 'rollout',
  title: 'Update one Bundle, 10% at a time',
  target: '5x Fleet; a fifth of its hub requests',
  notes: [
    'The same stand-in agents serve every system, and their requests are not counted.',
    "All clusters form one partition; Fleet's automatic four would let only 2.5% update at a time.",
  ],
  systems: ['fairlead', 'fleet', 'floor'],
  repeatsItself: true,
  async run(trial) {
    const clusters = simulatedClusters(trial.scaled(1000, 10));
    trial.describe(`${clusters.length} simulated clusters`);
    const spec = { rolloutStrategy: { maxUnavailable: '10%', autoPartitionSize: '100%' } };
    const at = (revision: number) =>
      makeApp({ seed: trial.seed, name: 'app', objects: 10, selector: SIMULATED, spec, revision });
    const world = new World(trial, clusters);
    const agents = await world.startConverged([at(0)]);
    for (let revision = 1; revision <= trial.runs; revision++) {
      const app = at(revision);
      const content = contentOf(app);
      await trial.measure('every cluster runs the update', async () => {
        await submit(trial.hub, [app]);
        await world.floor?.publish([app], clusters);
        await trial.until('clusters updated', clusters.length, () => agents.running(content));
      });
      if (revision < trial.runs) await trial.untilQuiet();
    }
  },
};
