import { CLUSTER, type Cluster } from '../../api/cluster.js';
import { messageOf } from '../../api/errors.js';
import { ANNOTATION, FINALIZER } from '../../api/keys.js';
import { keyOf } from '../../api/object.js';
import { setFinalizer, update } from '../../kube/update.js';
import { recordedMode } from '../../planning/delivery-mode.js';
import type { Hub } from '../hub.js';
import type { ReportCluster } from '../rollups/cluster-status.js';
import { WorkQueue } from '../work-queue.js';
import { chooseDeliveryMode } from './delivery-choice.js';
import { ensureClusterNamespace, removeClusterNamespace, type DeletionHook } from './namespace.js';

const needsMode = (cluster: Cluster) => !cluster.spec?.delivery && !recordedMode(cluster);

/** Adds the finalizer and records the delivery mode, in one write. */
async function adopt(hub: Hub, known: Cluster): Promise<Cluster | undefined> {
  const mode = needsMode(known) ? await chooseDeliveryMode(hub, known) : undefined;
  const edit = (current: Cluster): Cluster => {
    const { finalizers = [], annotations, deletionTimestamp, generation } = current.metadata;
    if (deletionTimestamp) return current;
    // After an edit of the spec the choice may be wrong. That edit brings another pass, which chooses again.
    const record = mode && needsMode(current) && generation === known.metadata.generation;
    const metadata = {
      ...current.metadata,
      finalizers: [...new Set([...finalizers, FINALIZER.cluster])],
      annotations: record ? { ...annotations, [ANNOTATION.delivery]: mode } : annotations,
    };
    return { ...current, metadata };
  };
  return update(hub.client, CLUSTER, known, edit, { signal: hub.signal });
}

async function finalize(hub: Hub, known: Cluster, hooks: readonly DeletionHook[]): Promise<void> {
  if (!known.metadata.finalizers?.includes(FINALIZER.cluster)) return;
  // The cache may be behind: a new Cluster of this name would own the same namespace.
  const cluster = await hub.clusters.refresh(known.metadata, hub.signal);
  if (!cluster?.metadata.deletionTimestamp) return;
  const { namespace = '', name } = cluster.metadata;
  await removeClusterNamespace(hub, { namespace, name }, hooks);
  await setFinalizer(hub.client, CLUSTER, cluster, FINALIZER.cluster, false, hub.signal);
}

/** Gives each Cluster of this shard its finalizer, delivery mode and namespace, and clears up after its deletion. */
export function startClusterLifecycle(hub: Hub, report: ReportCluster, hooks: readonly DeletionHook[]): void {
  const { log, signal } = hub;

  async function reconcile(key: string): Promise<void> {
    const known = hub.clusters.get(key);
    if (!known || !hub.owns(known)) return;
    if (known.metadata.deletionTimestamp) return finalize(hub, known, hooks);
    const cluster = await adopt(hub, known);
    if (!cluster || cluster.metadata.deletionTimestamp) return;
    try {
      report(cluster, await ensureClusterNamespace(hub, cluster));
    } catch (error) {
      report(cluster, `cannot set up the cluster's namespace: ${messageOf(error)}`);
      throw error;
    }
  }

  const queue = new WorkQueue(reconcile, { title: 'setting up or removing a Cluster', concurrency: 16, log, signal });
  const review = (cluster: Cluster | undefined) => cluster && hub.owns(cluster) && queue.add(keyOf(cluster.metadata));

  hub.clusters.list().forEach(review);
  hub.clusters.onChange(review);
  hub.namespaces.onChange((next, previous) =>
    hub.members.wanting((next ?? previous)?.metadata.name ?? '').forEach(review),
  );
}
