import { clusterFacts } from '../../planning/cluster-facts.js';
import { compileBundle } from '../../planning/resolve.js';
import { WORKSPACE } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { simulatedClusters } from '../world.js';

const values = {
  cluster: '${ .ClusterName }',
  endpoint: 'https://${ .ClusterLabels.group }.example.com/${ .ClusterName | upper }',
  replicas: '${ if eq .ClusterLabels.group "g0" }3${ else }1${ end }',
  labels: '${ .ClusterLabels | toJson }',
  image: { repository: 'example.com/app', tag: '${ index .ClusterValues "tag" | default "stable" }' },
  resources: { limits: { cpu: '500m', memory: '256Mi' }, requests: { cpu: '100m', memory: '128Mi' } },
};

export const templating: Scenario = {
  id: 'templating',
  title: 'Template Helm values for every cluster',
  target: 'under 0.2 s for 1,000 clusters',
  notes: ['In process. Five templated values, with a different result and hash on each cluster.'],
  systems: ['fairlead'],
  repeatsItself: true,
  async run(trial) {
    const clusters = simulatedClusters(trial.scaled(1000), 10);
    trial.describe(`${clusters.length} clusters`);
    const facts = clusters.map(({ name, labels }) =>
      clusterFacts({ metadata: { namespace: WORKSPACE, name, labels } }),
    );
    for (let run = 0; run < trial.runs; run++) {
      await trial.measure('all values resolved', async () => {
        const { resolve } = compileBundle({ helm: { values: { ...values, run } }, targets: [{ clusterSelector: {} }] });
        const hashes = facts.map(resolve).flatMap((result) => (result.kind === 'selected' ? result.optionsHash : []));
        if (new Set(hashes).size !== clusters.length) throw new Error('the clusters did not each get their own values');
      });
    }
  },
};
