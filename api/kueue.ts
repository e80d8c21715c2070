import type { Toleration } from './cluster.js';
import type { Condition } from './conditions.js';
import type { LabelSelector } from './fields.js';
import { defineKind, type KubeObject, type Labels } from './object.js';

// The parts of Kueue's API that a ClusterPolicy reads or writes.

export const KUEUE_GROUP = 'kueue.x-k8s.io';
export const KUEUE_API_VERSION = `${KUEUE_GROUP}/v1beta2`;

export interface ResourceGroup {
  coveredResources: string[];
  flavors: { name: string; resources: { name: string; nominalQuota: string | number }[] }[];
}

/** A ResourceFlavor, ClusterQueue or LocalQueue. They are owned, compared and written alike. */
export interface QueueObject extends KubeObject {
  kind: 'ResourceFlavor' | 'ClusterQueue' | 'LocalQueue';
  spec?: {
    nodeLabels?: Labels;
    tolerations?: Toleration[];
    namespaceSelector?: LabelSelector;
    cohortName?: string;
    resourceGroups?: ResourceGroup[];
    clusterQueue?: string;
    stopPolicy?: string;
  };
  status?: { conditions?: Condition[] };
}

export interface Workload extends KubeObject {
  spec?: { queueName?: string };
  status?: { admission?: { clusterQueue?: string }; conditions?: Condition[] };
}

export const QUEUE_KINDS = {
  ResourceFlavor: defineKind<QueueObject>(KUEUE_API_VERSION, 'ResourceFlavor', 'resourceflavors', 'Cluster'),
  ClusterQueue: defineKind<QueueObject>(KUEUE_API_VERSION, 'ClusterQueue', 'clusterqueues', 'Cluster'),
  LocalQueue: defineKind<QueueObject>(KUEUE_API_VERSION, 'LocalQueue', 'localqueues'),
} as const;

export const WORKLOAD = defineKind<Workload>(KUEUE_API_VERSION, 'Workload', 'workloads');
