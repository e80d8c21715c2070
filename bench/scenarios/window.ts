import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { CLUSTER } from '../../api/cluster.js';
import { SCHEDULE } from '../../api/schedule.js';
import { makeApp, WORKSPACE } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { SIMULATED, simulatedClusters, World } from '../world.js';

export const windowOpens: Scenario = {
  id: 'window',
  title: 'A window opens for clusters that are up to date',
  target: 'no BundleDeployment is written',
  notes: ["The clock stops when every Cluster's status shows the open window."],
  systems: ['fairlead'],
  repeatsItself: true,
  async run(trial) {
    const { hub, seed } = trial;
    const clusters = simulatedClusters(trial.scaled(1000));
    trial.describe(`one Bundle on ${clusters.length} simulated clusters`);
    await new World(trial, clusters).startConverged([makeApp({ seed, name: 'app', objects: 10, selector: SIMULATED })]);
    const [deployments, live] = await Promise.all([trial.watch(hub, BUNDLE_DEPLOYMENT), trial.watch(hub, CLUSTER)]);
    let written = 0;
    deployments.onChange(() => written++);

    async function setWindow(open: boolean): Promise<void> {
      const farMonth = ((new Date().getUTCMonth() + 6) % 12) + 1;
      const targets = { clusters: [{ clusterSelector: { matchLabels: SIMULATED } }] };
      const spec = { schedule: open ? '0 * * * *' : `0 0 1 ${farMonth} *`, duration: '2h', targets };
      await hub.apply(SCHEDULE, { metadata: { namespace: WORKSPACE, name: 'window' }, spec });
      const flagged = () => live.list().filter(({ status }) => status?.scheduled && !!status.activeSchedule === open);
      await trial.until('Clusters that show the window', clusters.length, () => flagged().length, 20);
    }

    for (let run = 0; run < trial.runs; run++) {
      written = 0;
      await setWindow(false);
      await trial.measure('the window opens', () => setWindow(true));
      await trial.untilQuiet();
      trial.record({ name: 'BundleDeployments written', value: written, unit: '' });
    }
  },
};
