import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { CLUSTER_POLICY, type ClusterPolicy } from '../../../api/cluster-policy.js';
import { NAMESPACE } from '../../../api/core.js';
import { NODE } from '../../../api/hardware.js';
import { packagePath } from '../../../api/package.js';
import { parseYaml } from '../../../api/yaml.js';
import { installKueueCrds, keepQueuesActive, readyNode } from '../../kueue.js';
import type { SandboxCluster } from '../../sandbox.js';
import { fairlead, quoted, type Step } from '../demo.js';
import { AGENT_CLUSTER } from './agent.js';

const FILE = packagePath('examples', 'gpu-queues', 'policy.yaml');
const MACHINE = { 'nvidia.com/gpu': '8', cpu: '96', memory: '1Ti' };
const TIMEOUT_MS = 120_000;

async function equip(cluster: SandboxCluster, nodes: number, signal: AbortSignal): Promise<void> {
  const { client } = cluster;
  await installKueueCrds(cluster);
  await keepQueuesActive(client, signal);
  await client.create(NAMESPACE, { metadata: { name: 'ml' } });
  for (let number = 1; number <= nodes; number++)
    await client.create(NODE, readyNode(`gpu-${number}`, MACHINE, { 'gpu-model': 'h100' }));
}

export const policy: Step = {
  title: 'Sharing out GPUs with a ClusterPolicy; the GPU nodes and Kueue are stand-ins',
  async run(sandbox) {
    const stopped = new AbortController();
    sandbox.onStop(() => Promise.resolve(stopped.abort()));
    // A policy reaches a cluster through its kubeconfig.
    const direct = sandbox.clusters.filter(({ name }) => name !== AGENT_CLUSTER);
    await Promise.all(direct.map((cluster, index) => equip(cluster, index + 1, stopped.signal)));

    const { client } = sandbox.hub;
    const example = parseYaml(await readFile(FILE, 'utf8'), FILE) as ClusterPolicy;
    const { metadata } = await client.apply(CLUSTER_POLICY, example, { fieldValidation: 'Strict' });
    for (const deadline = Date.now() + TIMEOUT_MS; ; await sleep(100)) {
      const { status } = (await client.get(CLUSTER_POLICY, metadata)) ?? {};
      if (status?.readyClusters === direct.length) break;
      if (Date.now() > deadline) throw new Error(`the policy is not ready: ${status?.conditions?.[0]?.message}`);
    }
    await fairlead(sandbox, ['explain', `clusterpolicy/${metadata.name}`, 'prod-eu']);
  },
  suggestions: () => [
    {
      what: 'Change a weight or rename a GPU queue, and see every cluster follow',
      commands: [
        `kubectl apply --server-side --force-conflicts -f ${quoted(FILE)}`,
        'fairlead status clusterpolicy/gpu-queues',
      ],
    },
  ],
};
