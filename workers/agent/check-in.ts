import { CLUSTER, type Cluster } from '../../api/cluster.js';
import { timestamp } from '../../api/conditions.js';
import type { ObjectRef } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { deliveryMode } from '../../planning/delivery-mode.js';

export const HUB_TIMEOUT_MS = 10_000;

/** An agent may not read its Cluster, but the reply to a check-in holds it. `dryRun` asks for the reply alone. */
export function checkIn(
  hub: KubeClient,
  cluster: ObjectRef,
  agentNamespace: string,
  options: { readonly signal: AbortSignal; readonly dryRun?: boolean },
): Promise<Cluster> {
  const status = { agent: { lastSeen: timestamp(), namespace: agentNamespace } };
  return hub.patch(
    CLUSTER,
    cluster,
    { status },
    { ...options, subresource: 'status', fieldManager: 'fairlead-agent', timeoutMs: HUB_TIMEOUT_MS },
  );
}

/** Why an agent must leave this Cluster's workloads alone, if it must. */
export function dismissalIn(cluster: Cluster, uid = cluster.metadata.uid): string | undefined {
  if (cluster.metadata.uid !== uid) return 'its Cluster was created again';
  if (cluster.metadata.deletionTimestamp) return 'its Cluster is being deleted';
  return deliveryMode(cluster) === 'Agent' ? undefined : 'its Cluster is no longer delivered to by an agent';
}
