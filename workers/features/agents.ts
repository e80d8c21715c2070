import { keyOf } from '../../api/object.js';
import { readKubeconfig } from '../../delivery/direct/credential.js';
import { startAgentManager } from '../../hub/agents/manager.js';
import { startLeftovers } from '../../hub/registration/leftovers.js';
import { Registry } from '../../hub/registration/registry.js';
import { startRequests } from '../../hub/registration/requests.js';
import { startTokens } from '../../hub/registration/tokens.js';
import { tenantConnection } from '../../kube/tenant-kubeconfig.js';
import type { StartFeature } from '../feature.js';

/** Registration, import and agent Bundles, which the default shard does for the Clusters of every shard. */
export const startAgents: StartFeature = async ({ hub, settings }) => {
  if (hub.shard !== '') return {};
  const registry = new Registry(hub);
  await hub.sync();
  await startLeftovers(hub, registry);
  startTokens(hub, registry);
  startRequests(hub, registry);
  startAgentManager(hub, registry, async (cluster) => {
    const { text, secret } = await readKubeconfig(hub.secrets, cluster);
    return { secret, connection: await tenantConnection(text, `Secret ${keyOf(secret.metadata)}`, settings.allowExec) };
  });
  return {};
};
