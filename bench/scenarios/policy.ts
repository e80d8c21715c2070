import pLimit from 'p-limit';
import { CLUSTER_POLICY, type ClusterPolicy } from '../../api/cluster-policy.js';
import { NODE, type Node } from '../../api/hardware.js';
import { QUEUE_KINDS } from '../../api/kueue.js';
import type { KubeClient } from '../../kube/client.js';
import { Census } from '../../planning/policy/capacity.js';
import { compileIntent } from '../../planning/policy/intent.js';
import { divideCapacity } from '../../planning/policy/quotas.js';
import { clientOf } from '../../sandbox/client.js';
import { kubeconfigText, type Credentials } from '../../sandbox/kubeconfig.js';
import { installKueueCrds, readyNode } from '../../sandbox/kueue.js';
import type { SandboxCluster } from '../../sandbox/sandbox.js';
import { inParallel } from '../hub.js';
import { numbered, WORKSPACE } from '../inputs.js';
import type { Scenario } from '../scenario.js';
import { SYSTEMS } from '../systems/index.js';
import type { Trial } from '../trial.js';
import { QUEUE_NAMESPACE, startVirtualClusters } from '../virtual-clusters.js';

const QUEUES = 20;
const FLOOR_CONCURRENCY = 64;

/** Each edit raises the first queue's weight, which changes the quotas of all. */
function policyAfter(edits: number): ClusterPolicy {
  const weightedResources = numbered('team', QUEUES).map((name, index) => ({
    name,
    weight: index === 0 ? 1 + edits : 1,
    localQueues: [{ name, namespace: QUEUE_NAMESPACE }],
  }));
  const kueue = { flavors: [{ name: 'h100', resources: ['nvidia.com/gpu'] }], weightedResources };
  const spec = { targets: [{ clusterSelector: {} }], enableKueue: true, resyncPeriod: '0s', kueue };
  return { metadata: { namespace: WORKSPACE, name: 'gpu' }, spec };
}

/** Most of a real Node's bytes are its list of images. */
function gpuNode(name: string): Node {
  const node = readyNode(name, { 'nvidia.com/gpu': '8', cpu: '95690m', memory: '1056215968Ki' });
  const images = numbered('registry.example.com/ml/image', 25).map((image) => ({
    names: [`${image}@sha256:${'0'.repeat(64)}`, `${image}:v1`],
    sizeBytes: 2 ** 30,
  }));
  return { ...node, status: Object.assign({ images }, node.status) };
}

function wantedObjects(policy: ClusterPolicy, nodes: readonly Node[]) {
  const intent = compileIntent(policy);
  const census = new Census(intent);
  for (const node of nodes) census.addNode(node);
  return divideCapacity(intent, census.result()).objects;
}

/** Converges on the first policy, and then times edits. `floorReads` is what even the floor must read on a cluster. */
async function timeEdits(
  trial: Trial,
  server: SandboxCluster,
  clusters: readonly Credentials[],
  nodeCount: number,
  floorReads?: (client: KubeClient) => Promise<unknown>,
): Promise<void> {
  const { sandbox, hub } = trial;
  const nodes = numbered('node', nodeCount).map(gpuNode);
  await inParallel(nodes, (node) => server.client.create(NODE, node, { metadataOnly: true }));
  await inParallel(clusters, (each) => sandbox.addCluster(WORKSPACE, each.name, { kubeconfig: kubeconfigText(each) }));
  const clients = clusters.map((cluster) => clientOf(cluster));
  sandbox.onStop(() => Promise.all(clients.map((client) => client.close())));
  await SYSTEMS[trial.system].startControllers?.(trial);
  const policies = trial.system === 'floor' ? undefined : await trial.watch(hub, CLUSTER_POLICY);

  for (let edits = 0; edits <= trial.runs; edits++) {
    const policy = policyAfter(edits);
    const objects = wantedObjects(policy, nodes);
    const clusterQueues = objects.filter(({ kind }) => kind === 'ClusterQueue');
    const writeAll = async () => {
      if (floorReads) await Promise.all(clients.map(floorReads));
      const writes = clients.flatMap((client) => (edits ? clusterQueues : objects).map((one) => ({ client, one })));
      await pLimit(FLOOR_CONCURRENCY).map(writes, ({ client, one }) => {
        const [kind, briefly] = [QUEUE_KINDS[one.kind], { metadataOnly: true }];
        return edits
          ? client.patch(kind, one.metadata, { spec: one.spec }, briefly)
          : client.create(kind, one, briefly);
      });
    };
    const converge = async () => {
      if (!policies) return writeAll();
      const { metadata } = await hub.apply(CLUSTER_POLICY, policy, { fieldManager: 'bench', force: true });
      await trial.until('clusters ready', clusters.length, () => {
        const { observedGeneration, readyClusters = 0 } = policies.get(metadata)?.status ?? {};
        return observedGeneration === metadata.generation ? readyClusters : 0;
      });
    };
    await (edits ? trial.measure('every quota is updated', converge) : converge());

    const quotas = (queues: typeof objects) =>
      String(
        queues.map(({ spec }) => spec?.resourceGroups?.[0]?.flavors[0]?.resources.map((each) => each.nominalQuota)),
      );
    await inParallel(clients, async (client) => {
      if (quotas(await client.list(QUEUE_KINDS.ClusterQueue)) !== quotas(clusterQueues))
        throw new Error(`the quotas on ${client.connection.server} are missing or out of date`);
    });
    await trial.untilQuiet();
  }
}

function serverOf({ sandbox }: Trial): SandboxCluster {
  const [server] = sandbox.clusters;
  if (!server) throw new Error('this scenario needs a cluster');
  return server;
}

const common = { systems: ['fairlead', 'floor'], clusters: 1, repeatsItself: true } as const;

export const policyEdit: Scenario = {
  ...common,
  id: 'policy-edit',
  title: 'A ClusterPolicy edit',
  target: 'within 2x of the floor',
  notes: [
    'The clusters are slices of one real API server, behind a proxy that both systems go through.',
    "The floor is one patch per ClusterQueue. Fairlead's clock stops when the policy's status says that all are ready.",
  ],
  async run(trial) {
    const names = numbered('gpu', trial.scaled(100));
    trial.describe(`${names.length} clusters of ${QUEUES} queues and 4 nodes`);
    const server = serverOf(trial);
    await timeEdits(trial, server, await startVirtualClusters(trial.sandbox, server, names), 4);
  },
};

export const policyNodes: Scenario = {
  ...common,
  id: 'policy-nodes',
  title: 'A ClusterPolicy on a large cluster',
  target: 'nodes are read in pages, and none is kept',
  notes: ['The floor lists the nodes, 500 to a page, and then patches each ClusterQueue.'],
  async run(trial) {
    const [server, nodes] = [serverOf(trial), trial.scaled(5000)];
    trial.describe(`one cluster of ${QUEUES} queues and ${nodes} nodes`);
    await installKueueCrds(server);
    await timeEdits(trial, server, [server], nodes, (client) => client.list(NODE));
  },
};
