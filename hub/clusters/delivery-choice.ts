import type { Cluster, DeliveryMode } from '../../api/cluster.js';
import { agentBundleName } from '../../api/names.js';
import { CLUSTER_REGISTRATION } from '../../api/registration.js';
import type { Hub } from '../hub.js';

/** For a Cluster that names no mode: direct if it can be, unless an agent may already be deploying there. */
export async function chooseDeliveryMode(hub: Hub, { metadata, spec, status }: Cluster): Promise<DeliveryMode> {
  const { namespace, name } = metadata;
  if (!spec?.kubeConfigSecret || status?.agent?.lastSeen) return 'Agent';
  if (typeof status?.agentDeployedGeneration === 'number') return 'Agent';
  if (hub.bundles.get({ namespace, name: agentBundleName(name) })) return 'Agent';
  if (!spec.clientID) return 'Direct';
  const registrations = await hub.client.list(CLUSTER_REGISTRATION, { namespace, signal: hub.signal });
  return registrations.some((registration) => registration.spec?.clientID === spec.clientID) ? 'Agent' : 'Direct';
}
