import { LABEL } from '../../api/keys.js';
import type { Scenario } from '../scenario.js';
import { World } from '../world.js';
import { fanOutInputs } from './fan-out.js';

export const shards: Scenario = {
  id: 'shards',
  title: 'Fan-out over two shards',
  target: 'the shards divide the work',
  notes: ['Every other Bundle belongs to the second shard. All Clusters belong to the default one.'],
  systems: ['fairlead'],
  async run(trial) {
    const { apps, clusters, size } = fanOutInputs(trial);
    trial.describe(size);
    for (const [index, { bundle }] of apps.entries()) {
      if (index % 2) bundle.metadata.labels = { [LABEL.shard]: 'second' };
    }
    const world = await new World(trial, clusters).start();
    trial.processes.set('second worker', await trial.sandbox.startWorker({ shard: 'second' }));
    await trial.untilQuiet();
    const { processes } = await trial.measure('all BundleDeployments exist', () => world.fanOut(apps));
    for (const name of ['worker', 'second worker']) {
      trial.record({ name: `CPU of the ${name}`, value: processes[name]?.cpuSeconds ?? NaN, unit: 'CPU s' });
    }
  },
};
