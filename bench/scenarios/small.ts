import { makeApps } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { FLEET_AGENT_NOTE } from '../systems/fleet.js';
import { REAL, World } from '../world.js';

export const small: Scenario = {
  id: 'small',
  title: 'Many small Bundles to one cluster',
  target: 'no slower than Fleet',
  notes: [FLEET_AGENT_NOTE],
  systems: ['fairlead', 'fleet', 'floor'],
  clusters: 1,
  async run(trial) {
    const apps = makeApps(trial.scaled(150), { seed: trial.seed, objects: 1, selector: REAL });
    trial.describe(`${apps.length} Bundles of one ConfigMap to one real cluster`);
    const world = await new World(trial).start();
    await trial.measure('all Bundles are Ready', () => world.deploy(apps));
    await world.verify(apps);
  },
};
