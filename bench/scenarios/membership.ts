import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { CLUSTER } from '../../api/cluster.js';
import { createCluster, inParallel, namespaceOf, selectedBy, welcomeCluster, type ClusterInput } from '../hub.js';
import { makeApp, numbered, WORKSPACE } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { simulatedClusters, World } from '../world.js';

const GROUPS = 10;

export const membership: Scenario = {
  id: 'membership',
  title: 'A cluster joins, and is relabelled',
  target: '5x Fleet',
  notes: ['Each Bundle selects a tenth of the clusters. The clock stops when the cluster has exactly its Bundles.'],
  systems: ['fairlead', 'fleet', 'floor'],
  repeatsItself: true,
  async run(trial) {
    const clusters = simulatedClusters(trial.scaled(500, 10 * GROUPS), GROUPS);
    const apps = numbered('app', trial.scaled(100, GROUPS)).map((name, index) =>
      makeApp({ seed: trial.seed, name, objects: 10, selector: { group: `g${index % GROUPS}` } }),
    );
    trial.describe(`among ${clusters.length} simulated clusters and ${apps.length} Bundles`);
    const world = new World(trial, clusters);
    const agents = await world.startConverged(apps);
    const floorClient = trial.sandbox.hub.client;
    const untilServed = (cluster: ClusterInput) => {
      const wanted = apps.filter((app) => selectedBy(app, [cluster]).length).map(({ bundle }) => bundle.metadata.name);
      const namespace = namespaceOf(cluster);
      return trial.until('right BundleDeployments', wanted.length, () => {
        const held = agents.inNamespace(namespace).filter(({ spec }) => spec?.deploymentID);
        return held.reduce((score, { metadata }) => score + (wanted.includes(metadata.name) ? 1 : -1), 0);
      });
    };

    for (const name of numbered('joiner', trial.runs)) {
      const joined = { name, labels: { group: 'g0' } };
      await trial.measure('join', async () => {
        await createCluster(trial.hub, joined);
        if (world.floor) await welcomeCluster(floorClient, joined);
        await world.floor?.publish(apps, [joined]);
        await untilServed(joined);
      });
      await trial.untilQuiet();

      const moved = { name, labels: { group: 'g1' } };
      const outgoing = world.floor ? agents.inNamespace(namespaceOf(moved)) : [];
      await trial.measure('relabel', async () => {
        await trial.hub.patch(CLUSTER, { namespace: WORKSPACE, name }, { metadata: { labels: moved.labels } });
        await inParallel(outgoing, ({ metadata }) => floorClient.delete(BUNDLE_DEPLOYMENT, metadata));
        await world.floor?.publish(apps, [moved]);
        await untilServed(moved);
      });
      await trial.untilQuiet();
    }
  },
};
