import { makeApps } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { FLEET_AGENT_NOTE } from '../systems/fleet.js';
import type { Trial } from '../trial.js';
import { REAL, World } from '../world.js';

async function installAndUpgrade(trial: Trial, style: 'chart' | 'lookup'): Promise<void> {
  const count = trial.scaled(50);
  trial.describe(`${count} charts of 6 objects on one real cluster`);
  const world = await new World(trial).start();
  for (const [revision, name] of ['install', 'upgrade'].entries()) {
    const apps = makeApps(count, { seed: trial.seed, objects: 6, selector: REAL, style, revision });
    if (revision > 0) await trial.untilQuiet();
    await trial.measure(name, () => world.deploy(apps));
    await world.verify(apps);
  }
}

export const helm: Scenario = {
  id: 'helm',
  title: 'Install and upgrade Helm charts',
  target: '2x Fleet',
  notes: [FLEET_AGENT_NOTE, 'The upgrade changes one value, and with it a ConfigMap and an image.'],
  systems: ['fairlead', 'fleet', 'floor'],
  clusters: 1,
  run: (trial) => installAndUpgrade(trial, 'chart'),
};

export const helmWithLookup: Scenario = {
  ...helm,
  id: 'helm-lookup',
  title: 'Install and upgrade Helm charts that call lookup',
  target: 'none; such a chart always needs the helm program',
  systems: ['fairlead', 'fleet'],
  run: (trial) => installAndUpgrade(trial, 'lookup'),
};
