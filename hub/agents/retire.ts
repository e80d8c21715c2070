import { AGENT_ANNOTATION } from '../../api/agent.js';
import { CLUSTER, deploymentNamespaceOf, type Cluster } from '../../api/cluster.js';
import { ANNOTATION } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import { CLUSTER_REGISTRATION, REGISTRATION_TOKEN } from '../../api/registration.js';
import { annotate } from '../../kube/annotate.js';
import type { DeletionHook } from '../clusters/namespace.js';
import type { Hub } from '../hub.js';
import type { Registry } from '../registration/registry.js';
import { revokeAgents } from '../registration/revoke.js';
import { removeAgentBundle } from './bundles.js';

export const retireAgent: DeletionHook = async (hub, cluster, namespace) => {
  await revokeAgents(hub, cluster, namespace);
  await removeAgentBundle(hub, cluster);
};

/** Direct delivery begins once the last step has removed the mark that a credential is out. */
export async function handOverToDirect(hub: Hub, registry: Registry, cluster: Cluster): Promise<void> {
  const { client, signal } = hub;
  const { namespace = '', name, annotations } = cluster.metadata;
  await registry.locks.with(keyOf(cluster.metadata), async () => {
    const grants = registry.grantsOf(cluster);
    if (annotations?.[ANNOTATION.agentCredential] || grants.length > 0)
      await revokeAgents(hub, { namespace, name }, deploymentNamespaceOf(cluster) ?? '');
    for (const { metadata } of grants) await client.delete(CLUSTER_REGISTRATION, metadata, { signal });
    for (const { metadata } of registry.tokensFor(cluster))
      await client.delete(REGISTRATION_TOKEN, metadata, { signal });
    await removeAgentBundle(hub, cluster.metadata);
    await annotate(
      client,
      CLUSTER,
      cluster,
      { [ANNOTATION.agentCredential]: undefined, [AGENT_ANNOTATION.imported]: undefined },
      signal,
    );
  });
}
