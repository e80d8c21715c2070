import { setTimeout as sleep } from 'node:timers/promises';
import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { namespaceOf, submit } from '../hub.js';
import { makeApp, makeApps, numbered } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { SYSTEMS } from '../systems/index.js';
import { SIMULATED, simulatedClusters, World } from '../world.js';

const REST_SECONDS = 15;
const BUNDLES = 25;

export const rest: Scenario = {
  id: 'rest',
  title: 'At rest, and restart',
  target: 'no writes; under 3% of a core; worker under 1 GB; working again within 30 s',
  notes: [
    "The worker is Fairlead's worker or Fleet's controller. It is stopped with SIGTERM, and Temporal keeps running.",
    'It is working again when a Bundle that was made meanwhile has its BundleDeployment.',
  ],
  systems: ['fairlead', 'fleet'],
  repeatsItself: true,
  async run(trial) {
    const probe = { name: 'probe', labels: { kind: 'probe' } };
    const clusters = simulatedClusters(trial.scaled(2000));
    trial.describe(`${clusters.length} simulated clusters with ${BUNDLES} Bundles each`);
    const apps = makeApps(BUNDLES, { seed: trial.seed, objects: 10, selector: SIMULATED });
    (await new World(trial, [...clusters, probe]).startConverged(apps)).stop();
    const probes = await trial.watch(trial.hub, BUNDLE_DEPLOYMENT, { namespace: namespaceOf(probe) });
    const workerName = trial.system === 'fleet' ? 'controller' : 'worker';
    const seconds = trial.scaled(REST_SECONDS, 2);

    for (const [earlier, name] of numbered('probe', trial.runs).entries()) {
      if (earlier > 0) await trial.untilQuiet();
      const { hubWrites, processes } = await trial.costOf(() => sleep(seconds * 1000));
      const share = (names: string[]) =>
        (100 * names.reduce((sum, process) => sum + (processes[process]?.cpuSeconds ?? 0), 0)) / seconds;
      trial.record({ name: `writes in ${seconds} s`, value: hubWrites, unit: '' });
      trial.record({ name: 'CPU of the worker', value: share([workerName]), unit: '% of a core' });
      trial.record({ name: 'CPU of the whole system', value: share([...trial.processes.keys()]), unit: '% of a core' });
      trial.record({ name: 'memory of the worker', value: processes[workerName]?.peakMegabytes ?? NaN, unit: 'MB' });

      await trial.processes.get(workerName)?.stop();
      trial.processes.delete(workerName);
      await submit(trial.hub, [makeApp({ seed: trial.seed, name, objects: 1, selector: probe.labels })]);
      await trial.measure('working again', async () => {
        await SYSTEMS[trial.system].startControllers?.(trial);
        await trial.until('BundleDeployments of new Bundles', earlier + 1, () => probes.size);
      });
    }
  },
};
