import type { BundleDeployment } from '../../api/bundle-deployment.js';
import { CLUSTER, type Cluster } from '../../api/cluster.js';
import { LABEL } from '../../api/keys.js';
import { deliveryMode } from '../../planning/delivery-mode.js';
import type { Hub, Placement } from '../hub.js';
import type { DirectHostOptions } from './options.js';

export function isServedDirectly(cluster: Cluster | undefined): cluster is Cluster {
  return Boolean(cluster && !cluster.metadata.deletionTimestamp && deliveryMode(cluster) === 'Direct');
}

export function placementIn({ metadata, spec }: Cluster, systemNamespace: string): Placement {
  const scope = spec?.agentNamespace || undefined;
  return { agentNamespace: scope ?? systemNamespace, scope, identity: metadata.uid ?? '' };
}

/** The Cluster as the server has it, since the cache may not yet know that it is being deleted, or that it exists. */
export function readCluster(
  { client, clusterOf }: DirectHostOptions,
  deployment: BundleDeployment,
  signal: AbortSignal,
) {
  const { labels = {} } = deployment.metadata;
  const named = { namespace: labels[LABEL.clusterNamespace], name: labels[LABEL.cluster] ?? '' };
  const ref = clusterOf(deployment)?.metadata ?? named;
  return ref.namespace && ref.name ? client.get(CLUSTER, ref, { signal }) : Promise.resolve(undefined);
}

export function hubView(options: DirectHostOptions): Hub {
  const { client, deployments, deploymentsIn, clusterOf, windowOpen, incoming, isTargeted, systemNamespace } = options;
  return {
    client,
    deploymentsIn,
    windowOpen,
    incoming,
    isTargeted,
    owns: options.owns,
    deployment: (ref) => deployments.get(ref),
    placementOf(deployment) {
      const cluster = clusterOf(deployment);
      return isServedDirectly(cluster) ? placementIn(cluster, systemNamespace) : undefined;
    },
    async clusterStands(deployment, signal) {
      const live = await readCluster(options, deployment, signal);
      return isServedDirectly(live) && live.metadata.uid === clusterOf(deployment)?.metadata.uid;
    },
  };
}
