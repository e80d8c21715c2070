import { CLUSTER } from '../../api/cluster.js';
import type { Hub } from '../hub.js';
import { keepSweeping } from '../sweep.js';
import { provenClusterOf, removeClusterNamespace, type DeletionHook } from './namespace.js';

/** Removes the namespaces of Clusters that went without our finalizer, as when someone took it off by hand. */
export function startOrphanSweep(hub: Hub, hooks: readonly DeletionHook[], graceMs: number): void {
  void keepSweeping(hub, {
    title: 'removing the namespace of a deleted Cluster',
    graceMs,
    unused: () =>
      hub.namespaces.list().filter((namespace) => {
        const cluster = provenClusterOf(namespace);
        return cluster && !hub.clusters.get(cluster) && !namespace.metadata.deletionTimestamp;
      }),
    async remove(namespaces) {
      for (const cluster of namespaces.flatMap((namespace) => provenClusterOf(namespace) ?? [])) {
        if (await hub.client.get(CLUSTER, cluster, { signal: hub.signal })) continue;
        await removeClusterNamespace(hub, cluster, hooks);
      }
    },
  });
}
