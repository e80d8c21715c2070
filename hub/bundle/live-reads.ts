import type { Bundle } from '../../api/bundle.js';
import { LABEL } from '../../api/keys.js';
import type { KubeObject } from '../../api/object.js';
import type { Informer } from '../../kube/informer.js';
import type { Hub } from '../hub.js';
import type { Planned } from './outlook.js';

/** Past this many, one list is cheaper than reading each Cluster. */
const FEW_CLUSTERS = 20;

export function deploymentSelector({ metadata }: Bundle): string {
  return `${LABEL.bundleNamespace}=${metadata.namespace},${LABEL.bundleName}=${metadata.name}`;
}

export function refreshNamespace<T extends KubeObject>(
  cache: Informer<T>,
  namespace: string,
  signal: AbortSignal,
): Promise<void> {
  return cache.refreshList(
    { namespace, signal },
    cache.list().filter(({ metadata }) => metadata.namespace === namespace),
  );
}

export function refreshDeployments(hub: Hub, bundle: Bundle, signal: AbortSignal): Promise<void> {
  return hub.deployments.refreshList(
    { labelSelector: deploymentSelector(bundle), signal },
    hub.deploymentsOf(bundle.metadata),
  );
}

/** What a plan does that cannot be taken back, and so must not rest on a cache: the gates it opens and its removals. */
export function irreversibleSteps({ bundle, memory, remove }: Planned): string[] {
  const stored = bundle.status?.rollout?.number === memory.rollout.number ? bundle.status.rollout.gates : undefined;
  const opened = (memory.rollout.gates ?? []).filter(
    ({ partition, passedAt }) => passedAt && !stored?.some((gate) => gate.partition === partition && gate.passedAt),
  );
  return [
    ...opened.map(({ partition }) => `gate ${partition}`),
    ...remove.map(({ metadata }) => `removal ${metadata.namespace}`),
  ];
}

/** Reads live everything that those steps depend on, into the caches. Any failure throws, and so nothing is done. */
export async function confirm(
  hub: Hub,
  { bundle, remove }: Planned,
  steps: readonly string[],
  signal: AbortSignal,
): Promise<void> {
  const reads: Promise<unknown>[] = [hub.bundles.refresh(bundle.metadata, signal)];
  if (steps.length > remove.length) reads.push(refreshDeployments(hub, bundle, signal));
  if (remove.length > 0) reads.push(refreshNamespace(hub.mappings, bundle.metadata.namespace ?? '', signal));

  const clusters = remove
    .map(({ metadata: { labels } }) => ({
      namespace: labels?.[LABEL.clusterNamespace] ?? '',
      name: labels?.[LABEL.cluster] ?? '',
    }))
    .filter(({ namespace, name }) => namespace && name);
  for (const workspace of new Set(clusters.map(({ namespace }) => namespace))) {
    reads.push(
      refreshNamespace(hub.groups, workspace, signal),
      refreshNamespace(hub.schedules, workspace, signal),
      hub.namespaces.refresh({ name: workspace }, signal),
    );
    if (clusters.length > FEW_CLUSTERS) reads.push(refreshNamespace(hub.clusters, workspace, signal));
  }
  if (clusters.length <= FEW_CLUSTERS) reads.push(...clusters.map((cluster) => hub.clusters.refresh(cluster, signal)));
  await Promise.all(reads);
}
