import * as z from 'zod';
import { clusterSpecSchema } from './cluster.js';
import {
  clusterCriteriaSchema,
  conditions,
  duration,
  flag,
  integer,
  intOrString,
  optionalFields,
  text,
  textMap,
  texts,
} from './fields.js';
import { FAIRLEAD_API_VERSION } from './keys.js';
import { defineKind, type KubeObject } from './object.js';

/** These mark a policy's objects on its clusters, and its records on the hub. */
export const POLICY_KEY = {
  /** A label: a hash of the policy's namespace and name, which may be too long for a label themselves. */
  owner: 'fairlead.dev/policy',
  /** An annotation: the same, readable. */
  ownerName: 'fairlead.dev/policy-name',
  /** An annotation: the optional fields that the policy set, so that it removes those and nobody else's. */
  fields: 'fairlead.dev/policy-fields',
  finalizer: 'fairlead.dev/cluster-policy',
} as const;

const objectName = text.max(253).regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/);
const namespaceName = text.max(63).regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?$/);
const weight = integer.min(0).max(1_000_000);

const flavorSchema = optionalFields({
  nodeLabels: textMap.describe('The nodes of this flavor have all these labels.'),
  tolerations: clusterSpecSchema.shape.agentTolerations.unwrap().max(8).describe('Kueue adds these to admitted pods.'),
  resources: texts.describe('With dp: the devices to count, such as nvidia.com/gpu.'),
  draDrivers: z
    .array(z.object({ driver: text, resource: text }))
    .describe("With dra: the drivers whose devices are counted, each under its name in Kueue's deviceClassMappings."),
  capacity: z.record(text, intOrString).describe('Fixed totals that replace the count, for pools that autoscale.'),
}).extend({ name: objectName.describe('Names the ResourceFlavor.') });
export type FlavorSpec = z.infer<typeof flavorSchema>;

const queueSchema = z.object({
  name: objectName.describe('Names the ClusterQueue.'),
  localQueues: z
    .array(z.object({ name: objectName, namespace: namespaceName }))
    .max(5000)
    .optional(),
});

export const clusterPolicySpecSchema = optionalFields({
  targets: z
    .array(
      clusterCriteriaSchema.extend({
        weights: z.record(text, weight).optional().describe('Other weights for these clusters, by queue name.'),
      }),
    )
    .describe('The Clusters of this namespace to cover. The first match counts.'),
  resyncPeriod: duration.describe('How often hardware and queues are read again. Defaults to 5m; 0s turns it off.'),
  paused: flag.describe('Report what would change, and change nothing.'),
  serviceAccount: objectName.describe("Acts as this account of each cluster's agent namespace, not as its kubeconfig."),
  resourceRegistration: z
    .enum(['dp', 'dra'])
    .describe("dp, the default, counts nodes' allocatable resources. dra counts the devices of ResourceSlices."),
  enableKueue: flag.describe('Off, the default, wants no queues and cleans up any that were made.'),
  kueue: optionalFields({
    flavors: z.array(flavorSchema).max(64).describe('Kinds of node, in order of preference. Defaults to Intel GPUs.'),
    countNodes: z
      .enum(['Schedulable', 'All'])
      .describe('Schedulable, the default, leaves out nodes that are cordoned or not Ready.'),
    cohortName: objectName.describe('Lets the queues lend idle quota to each other.'),
    equalResources: z.array(queueSchema).max(1000).describe('Queues of weight 1.'),
    weightedResources: z.array(queueSchema.extend({ weight })).max(1000),
    adopt: z.enum(['Never', 'IfUnowned']).describe('IfUnowned takes over existing objects that no policy owns.'),
    cleanup: z
      .enum(['WhenIdle', 'Keep'])
      .describe('WhenIdle, the default, deletes unwanted objects once no job needs them. Keep only disowns them.'),
  }),
});
export type ClusterPolicySpec = z.infer<typeof clusterPolicySpecSchema>;

/** The worst first. */
export const CLUSTER_STATES = [
  'Error',
  'Conflict',
  'Unreachable',
  'Unsupported',
  'KueueTooOld',
  'NoKueue',
  'Waiting',
  'Pending',
  'Paused',
  'Retiring',
  'Ready',
] as const;
export type ClusterState = (typeof CLUSTER_STATES)[number];

const retiringSchema = z.object({
  kind: text,
  name: text,
  ...optionalFields({ running: integer, pending: integer }).shape,
  reason: text,
});
export type Retiring = z.infer<typeof retiringSchema>;

const clusterReportSchema = z.object({
  name: text,
  state: z.enum(CLUSTER_STATES),
  ...optionalFields({
    message: text,
    problems: texts,
    warnings: texts,
    capacity: z.array(z.object({ flavor: text, nodes: integer.optional(), resources: textMap })),
    quotas: z.array(z.object({ queue: text, flavor: text, resources: textMap })),
    retiring: z.array(retiringSchema).describe('Unwanted objects that are still in use.'),
    changes: texts.describe('While paused: what would be done.'),
    omitted: integer.describe('How many entries were cut from the lists above.'),
  }).shape,
});
export type ClusterReport = z.infer<typeof clusterReportSchema>;

export const clusterPolicyStatusSchema = optionalFields({
  conditions,
  observedGeneration: integer,
  desiredReadyClusters: integer,
  readyClusters: integer,
  display: optionalFields({ readyClusters: text, state: text }),
  states: z.record(text, integer).describe('How many clusters are in each state.'),
  clusters: z.array(clusterReportSchema).describe('A few clusters, the worst first. `fairlead explain` shows any.'),
});
export type ClusterPolicyStatus = z.infer<typeof clusterPolicyStatusSchema>;

export interface ClusterPolicy extends KubeObject {
  spec?: ClusterPolicySpec;
  status?: ClusterPolicyStatus;
}

export const CLUSTER_POLICY = defineKind<ClusterPolicy>(FAIRLEAD_API_VERSION, 'ClusterPolicy', 'clusterpolicies');
