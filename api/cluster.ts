import * as z from 'zod';
import { conditions, flag, freeForm, integer, optionalFields, text, textMap, time } from './fields.js';
import { ANNOTATION, FLEET_API_VERSION, LABEL } from './keys.js';
import { clusterNamespaceName } from './names.js';
import { defineKind, type KubeObject, type ObjectRef } from './object.js';
import { resourceCountsSchema, summarySchema } from './status.js';

const deliveryModeSchema = z.enum(['Direct', 'Agent']);
export type DeliveryMode = z.infer<typeof deliveryModeSchema>;

const tolerationSchema = optionalFields({
  key: text,
  operator: text,
  value: text,
  effect: text,
  tolerationSeconds: integer,
});
export type Toleration = z.infer<typeof tolerationSchema>;

export const clusterSpecSchema = optionalFields({
  delivery: deliveryModeSchema.describe('Direct: the hub applies through kubeConfigSecret. Agent: the cluster pulls.'),
  kubeConfigSecret: text.describe('A Secret whose key "value" holds a kubeconfig for the cluster.'),
  kubeConfigSecretNamespace: text.describe("That Secret's namespace. Defaults to the Cluster's."),
  paused: flag.describe('Stage changes without deploying them.'),
  timeZone: text.describe('An IANA zone, for Schedules that follow local time.'),
  templateValues: freeForm.describe('Offered to value templates as .ClusterValues.'),
  clientID: text.describe('The ID under which the agent registers.'),
  redeployAgentGeneration: integer.describe('Change it to install the agent again.'),
  agentNamespace: text.describe('Where the agent runs on the cluster.'),
  agentEnvVars: z.array(z.object({ name: text, value: text.optional(), valueFrom: freeForm.optional() })),
  agentTolerations: z.array(tolerationSchema),
  agentAffinity: freeForm.describe("The agent pod's affinity."),
  agentResources: freeForm.describe("The agent container's requests and limits."),
  agentPullSecrets: z.array(optionalFields({ name: text })),
  agentSchedulingCustomization: optionalFields({
    priorityClass: optionalFields({ value: integer, preemptionPolicy: text }),
    podDisruptionBudget: optionalFields({ minAvailable: text, maxUnavailable: text }),
  }),
  hostNetwork: flag.describe("Run the agent on the node's network."),
  privateRepoURL: text.describe("A registry to put in front of the agent's image."),
});
export type ClusterSpec = z.infer<typeof clusterSpecSchema>;

const pendingUninstallSchema = optionalFields({ deletedAt: time, keepResources: flag });
export type PendingUninstall = z.infer<typeof pendingUninstallSchema>;

export const clusterStatusSchema = optionalFields({
  conditions,
  namespace: text.describe("The hub namespace that holds this cluster's BundleDeployments."),
  display: optionalFields({ readyBundles: text, state: text }),
  summary: summarySchema,
  resourceCounts: resourceCountsSchema,
  readyGitRepos: integer,
  desiredReadyGitRepos: integer,
  readyHelmOps: integer,
  desiredReadyHelmOps: integer,
  scheduled: flag.describe('A Schedule covers this cluster.'),
  activeSchedule: flag.describe('Its deployment window is open.'),
  agent: optionalFields({ lastSeen: time, namespace: text }).describe("The agent's last check-in."),
  pendingUninstalls: z
    .record(text, pendingUninstallSchema)
    .describe('By name, the BundleDeployments that were deleted and whose releases may still be on the cluster.'),
  unclaimedReleases: textMap.describe('By Bundle name, the releases that no Bundle claims or removed. They are kept.'),
  agentDeployedGeneration: integer,
  agentConfigChanged: flag,
  agentMigrated: flag,
  agentNamespaceMigrated: flag,
  cattleNamespaceMigrated: flag,
  agentAffinityHash: text,
  agentEnvVarsHash: text,
  agentResourcesHash: text,
  agentSchedulingCustomizationHash: text,
  agentTolerationsHash: text,
  agentHostNetwork: flag,
  agentPrivateRepoURL: text,
  agentTLSMode: text,
  apiServerURL: text,
  apiServerCAHash: text,
  garbageCollectionInterval: text,
});
export type ClusterStatus = z.infer<typeof clusterStatusSchema>;

export interface Cluster extends KubeObject {
  spec?: ClusterSpec;
  status?: ClusterStatus;
}

export const CLUSTER = defineKind<Cluster>(FLEET_API_VERSION, 'Cluster', 'clusters');

export function isManagedElsewhere(cluster: Cluster): boolean {
  return Boolean(cluster.metadata.labels?.[LABEL.clusterManagement]);
}

/**
 * The hub namespace for this Cluster's BundleDeployments. An agent can write anything into `status.namespace`, so that
 * is believed only where another controller manages the Cluster, and is undefined until that one has filled it in.
 * Two Clusters can ask for the same one: before writing there or granting access, check `clusterOfNamespace`.
 */
export function deploymentNamespaceOf(cluster: Cluster): string | undefined {
  if (isManagedElsewhere(cluster)) return cluster.status?.namespace || undefined;
  return clusterNamespaceName(cluster.metadata.namespace ?? '', cluster.metadata.name);
}

/** The Cluster that a namespace was made for. Long names are cut, so two Clusters can ask for the same namespace. */
export function clusterOfNamespace({ metadata: { annotations } }: KubeObject): Required<ObjectRef> | undefined {
  const [namespace, name] = [annotations?.[ANNOTATION.clusterNamespace], annotations?.[ANNOTATION.cluster]];
  return namespace && name ? { namespace, name } : undefined;
}
