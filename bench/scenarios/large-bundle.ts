import { makeApp } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { FLEET_AGENT_NOTE } from '../systems/fleet.js';
import { REAL, World } from '../world.js';

export const largeBundle: Scenario = {
  id: 'large-bundle',
  title: 'One large Bundle',
  target: 'none',
  notes: [FLEET_AGENT_NOTE, 'The update changes two of the objects.'],
  systems: ['fairlead', 'fleet', 'floor'],
  clusters: 1,
  async run(trial) {
    const objects = trial.scaled(2000, 10);
    trial.describe(`${objects} raw objects to one real cluster`);
    const world = await new World(trial).start();
    for (const [revision, name] of ['install', 'update'].entries()) {
      const app = makeApp({ seed: trial.seed, name: 'large', objects, selector: REAL, revision });
      if (revision > 0) await trial.untilQuiet();
      await trial.measure(name, () => world.deploy([app]));
      await world.verify([app]);
    }
  },
};
