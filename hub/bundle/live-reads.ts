import type { Bundle } from '../../api/bundle.js';
import { LABEL } from '../../api/keys.js';
import { keyOf, type KubeObject, type ObjectRef } from '../../api/object.js';
import type { Informer } from '../../kube/informer.js';
import type { Hub } from '../hub.js';
import type { Planned } from './outlook.js';
import { SharedReads } from './shared-reads.js';

/** Past this many, one list is cheaper than reading each Cluster. */
const FEW_CLUSTERS = 20;

export function deploymentSelector({ metadata }: Bundle): string {
  return `${LABEL.bundleNamespace}=${metadata.namespace},${LABEL.bundleName}=${metadata.name}`;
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

/** The reads that a pass does not leave to its caches. They bring the caches up to date, and any failure throws. */
export class LiveReads {
  private readonly shared = new SharedReads();

  constructor(private readonly hub: Hub) {}

  schedulesIn(workspace: string): Promise<unknown> {
    return this.all(this.hub.schedules, workspace);
  }

  /** Reads everything that a plan's irreversible steps depend on. */
  async confirm({ bundle, remove }: Planned, steps: readonly string[], signal: AbortSignal): Promise<void> {
    const { hub } = this;
    const reads: Promise<unknown>[] = [hub.bundles.refresh(bundle.metadata, signal)];
    if (steps.length > remove.length) reads.push(refreshDeployments(hub, bundle, signal));
    if (remove.length > 0) reads.push(this.all(hub.mappings, bundle.metadata.namespace ?? ''));

    const clusters = remove
      .map(({ metadata: { labels } }) => ({
        namespace: labels?.[LABEL.clusterNamespace] ?? '',
        name: labels?.[LABEL.cluster] ?? '',
      }))
      .filter(({ namespace, name }) => namespace && name);
    for (const workspace of new Set(clusters.map(({ namespace }) => namespace))) {
      reads.push(
        this.all(hub.groups, workspace),
        this.schedulesIn(workspace),
        this.one(hub.namespaces, { name: workspace }),
      );
      if (clusters.length > FEW_CLUSTERS) reads.push(this.all(hub.clusters, workspace));
    }
    if (clusters.length <= FEW_CLUSTERS) reads.push(...clusters.map((cluster) => this.one(hub.clusters, cluster)));
    await Promise.all(reads);
  }

  private one<T extends KubeObject>(cache: Informer<T>, ref: ObjectRef): Promise<unknown> {
    return this.shared.read(`${cache.kind.kind} ${keyOf(ref)}`, () => cache.refresh(ref, this.hub.signal));
  }

  private all<T extends KubeObject>(cache: Informer<T>, namespace: string): Promise<unknown> {
    const cached = () => cache.list().filter(({ metadata }) => metadata.namespace === namespace);
    return this.shared.read(`${cache.kind.plural} in ${namespace}`, () =>
      cache.refreshList({ namespace, signal: this.hub.signal }, cached()),
    );
  }
}
