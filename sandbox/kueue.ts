import { setTimeout as sleep } from 'node:timers/promises';
import { findCondition, timestamp } from '../api/conditions.js';
import { CRD } from '../api/core.js';
import type { Node } from '../api/hardware.js';
import { KUEUE_GROUP, QUEUE_KINDS, WORKLOAD, type QueueObject } from '../api/kueue.js';
import type { Kind, Labels, Manifest } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';
import { Informer } from '../kube/informer.js';
import { installCrds } from './crds.js';
import type { SandboxCluster } from './sandbox.js';

const anything = (properties?: object) => ({
  type: 'object',
  'x-kubernetes-preserve-unknown-fields': true,
  properties,
});
const stopPolicy = { type: 'string', default: 'None' };
const immutable = {
  type: 'string',
  'x-kubernetes-validations': [{ rule: 'self == oldSelf', message: 'cannot change' }],
};

const SPEC_FIELDS: Record<string, object> = {
  ClusterQueue: { stopPolicy, queueingStrategy: { type: 'string', default: 'BestEffortFIFO' } },
  LocalQueue: { stopPolicy, clusterQueue: immutable },
};

function standInCrd({ kind, plural, namespaced }: Kind, version: string, allNamespaced: boolean): Manifest {
  const openAPIV3Schema = { type: 'object', properties: { spec: anything(SPEC_FIELDS[kind]), status: anything() } };
  return {
    apiVersion: CRD.apiVersion,
    kind: CRD.kind,
    metadata: {
      name: `${plural}.${KUEUE_GROUP}`,
      annotations: { 'api-approved.kubernetes.io': 'unapproved, a stand-in' },
    },
    spec: {
      group: KUEUE_GROUP,
      scope: namespaced || allNamespaced ? 'Namespaced' : 'Cluster',
      names: { kind, plural },
      versions: [
        { name: version, served: true, storage: true, subresources: { status: {} }, schema: { openAPIV3Schema } },
      ],
    },
  };
}

/** Kueue's four kinds, with only what a policy must cope with: server defaults, and a LocalQueue's fixed target. */
export function standInKueueCrds({ version = 'v1beta2', allNamespaced = false } = {}): Manifest[] {
  return [...Object.values(QUEUE_KINDS), WORKLOAD].map((kind) => standInCrd(kind, version, allNamespaced));
}

export function installKueueCrds(server: SandboxCluster, crds = standInKueueCrds()): Promise<void> {
  return installCrds(server, server.client, crds);
}

/** Reports a ClusterQueue as Kueue would one that can admit jobs. */
export function markActive(client: KubeClient, { metadata }: QueueObject): Promise<QueueObject> {
  const active = { type: 'Active', status: 'True', reason: 'Ready', message: 'stand-in' };
  const conditions = [{ ...active, observedGeneration: metadata.generation, lastTransitionTime: timestamp() }];
  return client.patch(QUEUE_KINDS.ClusterQueue, metadata, { status: { conditions } }, { subresource: 'status' });
}

/** A stand-in for Kueue's controller, until `signal`. It admits no job: it only marks each ClusterQueue active. */
export async function keepQueuesActive(client: KubeClient, signal: AbortSignal): Promise<void> {
  const queues = new Informer(client, QUEUE_KINDS.ClusterQueue, { signal });
  const settle = async (name: string) => {
    for (let queue; (queue = queues.get(name)) && !signal.aborted;) {
      if (findCondition(queue.status?.conditions, 'Active')?.observedGeneration === queue.metadata.generation) return;
      await markActive(client, queue).catch(() => sleep(500, undefined, { ref: false }));
    }
  };
  queues.onChange((queue) => void (queue && settle(queue.metadata.name)));
  await queues.ready();
}

/** A Ready node with no machine behind it. */
export function readyNode(name: string, allocatable: Record<string, string>, labels: Labels = {}): Node {
  return { metadata: { name, labels }, status: { allocatable, conditions: [{ type: 'Ready', status: 'True' }] } };
}
