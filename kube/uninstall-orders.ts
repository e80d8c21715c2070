import type { BundleDeployment } from '../api/bundle-deployment.js';
import { CLUSTER, type Cluster } from '../api/cluster.js';
import { timestamp } from '../api/conditions.js';
import type { KubeClient } from './client.js';

/**
 * Notes on its Cluster that a BundleDeployment was deleted. Call it before letting one go that may still be installed:
 * a sweep uninstalls nothing without this.
 */
export async function orderUninstall(
  client: KubeClient,
  cluster: Cluster,
  { metadata, spec }: BundleDeployment,
  signal: AbortSignal,
): Promise<void> {
  const order = {
    deletedAt: metadata.deletionTimestamp ?? timestamp(),
    keepResources: spec?.options?.keepResources || null,
  };
  const status = { pendingUninstalls: { [metadata.name]: order } };
  await client.patch(CLUSTER, cluster.metadata, { status }, { subresource: 'status', signal });
}
