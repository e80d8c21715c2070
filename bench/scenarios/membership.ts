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
  notes: [
    'Each Bundle selects a tenth of the clusters, by one of two labels. The clock stops when the cluster has exactly its Bundles.',
    "The new label swaps half of the cluster's Bundles. More would be held by the removal guard.",
  ],
  systems: ['fairlead', 'fleet', 'floor'],
  repeatsItself: true,
  async run(trial) {
    const clusters = simulatedClusters(trial.scaled(500, 10 * GROUPS), GROUPS).map(({ name, labels }) => ({
      name,
      labels: { ...labels, site: `${labels.group}` },
    }));
    const apps = numbered('app', 2 * trial.scaled(50, GROUPS)).map((name, index) => {
      const selector = { [index % 2 ? 'site' : 'group']: `g${Math.floor(index / 2) % GROUPS}` };
      return makeApp({ seed: trial.seed, name, objects: 10, selector });
    });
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
      const joined = { name, labels: { group: 'g0', site: 'g0' } };
      await trial.measure('join', async () => {
        await createCluster(trial.hub, joined);
        if (world.floor) await welcomeCluster(floorClient, joined);
        await world.floor?.publish(apps, [joined]);
        await untilServed(joined);
      });
      await trial.untilQuiet();

      const moved = { name, labels: { group: 'g1', site: 'g0' } };
      const only = (here: ClusterInput, there: ClusterInput) =>
        apps.filter((app) => selectedBy(app, [here]).length > selectedBy(app, [there]).length);
      const outgoing = world.floor ? only(joined, moved) : [];
      await trial.measure('relabel', async () => {
        await trial.hub.patch(CLUSTER, { namespace: WORKSPACE, name }, { metadata: { labels: moved.labels } });
        await inParallel(outgoing, ({ bundle }) =>
          floorClient.delete(BUNDLE_DEPLOYMENT, { namespace: namespaceOf(moved), name: bundle.metadata.name }),
        );
        await world.floor?.publish(only(moved, joined), [moved]);
        await untilServed(moved);
      });
      await trial.untilQuiet();
    }
  },
};
