import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { LABEL } from '../../api/keys.js';
import { makeApps } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import type { Trial } from '../trial.js';
import { SIMULATED, simulatedClusters, World } from '../world.js';

export function fanOutInputs(trial: Trial) {
  const apps = makeApps(50, { seed: trial.seed, objects: 10, selector: SIMULATED });
  const clusters = simulatedClusters(trial.scaled(200));
  const total = apps.length * clusters.length;
  return { apps, clusters, total, size: `${apps.length} Bundles to ${clusters.length} simulated clusters` };
}

export const fanOut: Scenario = {
  id: 'fan-out',
  title: 'Fan-out',
  target: '3x Fleet; within 1.5x of the floor; at most 1.5 hub writes per BundleDeployment',
  notes: ['The clock stops when the last BundleDeployment exists. What a system writes after that is not timed.'],
  systems: ['fairlead', 'fleet', 'floor'],
  async run(trial) {
    const { apps, clusters, total, size } = fanOutInputs(trial);
    trial.describe(size);
    const world = await new World(trial, clusters).start();
    const before = await trial.hub.othersRequests();
    await trial.measure('all BundleDeployments exist', () => world.fanOut(apps));

    const labelSelector = `${LABEL.bundleName}=${apps.at(-1)?.bundle.metadata.name}`;
    const sample = await trial.hub.list(BUNDLE_DEPLOYMENT, { labelSelector });
    if (sample.filter(({ spec }) => spec?.deploymentID).length !== clusters.length) {
      throw new Error('some BundleDeployments exist but have nothing to deploy');
    }
    await trial.untilQuiet();
    const writes = (await trial.hub.othersRequests()).writes - before.writes;
    trial.record({ name: 'hub writes per BundleDeployment, once quiet', value: writes / total, unit: '' });
  },
};
