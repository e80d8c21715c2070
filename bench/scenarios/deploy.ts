import { defineKind } from '../../api/object.js';
import { APP_NAMESPACE, makeApps } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { FLEET_AGENT_NOTE } from '../systems/fleet.js';
import { REAL, World } from '../world.js';

const DEPLOYMENT = defineKind('apps/v1', 'Deployment', 'deployments');

export const deploy: Scenario = {
  id: 'deploy',
  title: 'Deploy',
  target: '3x Fleet; within 2x of the floor',
  notes: [FLEET_AGENT_NOTE, 'The Deployment is the last object of each Bundle to be applied.'],
  systems: ['fairlead', 'fairlead-agent', 'fleet', 'floor'],
  clusters: 3,
  async run(trial) {
    const apps = makeApps(trial.scaled(50), { seed: trial.seed, objects: 10, selector: REAL });
    trial.describe(`${apps.length} raw Bundles of 10 objects to ${trial.clusters.length} real clusters`);
    const world = await new World(trial).start();
    let [began, lastCreated] = [NaN, NaN];
    for (const cluster of trial.clusters) {
      const cache = await trial.watch(cluster, DEPLOYMENT, { namespace: APP_NAMESPACE, metadataOnly: true });
      cache.onChange((_, previous) => previous ?? (lastCreated = performance.now()));
    }
    await trial.measure('all Bundles are Ready', () => {
      began = performance.now();
      return world.deploy(apps);
    });
    await world.verify(apps);
    trial.record({ name: 'the last Deployment exists', value: (lastCreated - began) / 1000, unit: 's' });
  },
};
