import { clusterOfNamespace, deploymentNamespaceOf, type Cluster, type DeliveryMode } from '../api/cluster.js';
import type { ClusterGroup } from '../api/cluster-group.js';
import { keyOf, type KubeObject } from '../api/object.js';
import { clusterFacts, type ClusterFacts } from '../planning/cluster-facts.js';
import { deliveryMode } from '../planning/delivery-mode.js';
import type { ChangeListener, Store } from '../kube/store.js';
import { sameJson } from '../kube/update.js';

/** A Cluster as targeting sees it. */
export interface Member {
  /** The same object for as long as nothing in it changes, so results can be remembered against it. */
  readonly facts: ClusterFacts;
  readonly uid: string;
  readonly mode: DeliveryMode | undefined;
  readonly terminating: boolean;
  /** Where its BundleDeployments live, unless another Cluster has that namespace, and whether it can take them yet. */
  readonly namespace: string | undefined;
  readonly hasNamespace: boolean;
}

/** The Clusters of every shard with their groups worked out. It reports only the changes that targeting can see. */
export class Members {
  /** The Clusters that ask for a namespace. Only one of them can have it. */
  readonly wanting: (namespace: string) => Cluster[];
  private readonly byWorkspace = new Map<string, Map<string, Member>>();
  private readonly sorted = new Map<string, readonly Member[]>();
  private readonly byNamespace = new Map<string, Member>();
  private readonly listeners: ChangeListener<Member>[] = [];
  private readonly groupsIn: (workspace: string) => ClusterGroup[];

  constructor(
    private readonly clusters: Store<Cluster>,
    groups: Store<ClusterGroup>,
    private readonly namespaces: Store<KubeObject>,
  ) {
    this.groupsIn = groups.index((group) => group.metadata.namespace);
    clusters.onChange((next, previous) => {
      const { namespace = '', name = '' } = (next ?? previous)?.metadata ?? {};
      if (!next || !previous || !sameInputs(next, previous)) this.review(namespace, name);
    });
    groups.onChange((next, previous) => {
      if (next && previous && sameInputs(next, previous)) return;
      const workspace = (next ?? previous)?.metadata.namespace ?? '';
      for (const member of this.in(workspace)) this.review(workspace, member.facts.name);
    });
    this.wanting = clusters.index(deploymentNamespaceOf);
    namespaces.onChange((next, previous) => {
      for (const { metadata } of this.wanting((next ?? previous)?.metadata.name ?? '')) {
        this.review(metadata.namespace ?? '', metadata.name);
      }
    });
  }

  /** In name order. The same array until one of them changes. */
  in(workspace: string): readonly Member[] {
    let members = this.sorted.get(workspace);
    if (!members) {
      members = [...(this.byWorkspace.get(workspace)?.values() ?? [])].sort(byClusterName);
      this.sorted.set(workspace, members);
    }
    return members;
  }

  get(workspace: string, name: string): Member | undefined {
    return this.byWorkspace.get(workspace)?.get(name);
  }

  /** The member whose BundleDeployments are in this namespace. */
  living(namespace: string): Member | undefined {
    return this.byNamespace.get(namespace);
  }

  onChange(listener: ChangeListener<Member>): void {
    this.listeners.push(listener);
  }

  private review(workspace: string, name: string): void {
    const previous = this.get(workspace, name);
    const cluster = this.clusters.get(keyOf({ namespace: workspace, name }));
    const next = cluster && this.describe(cluster, previous);
    if (next?.facts === previous?.facts && sameJson(next, previous)) return;
    const members = this.byWorkspace.get(workspace) ?? new Map<string, Member>();
    this.byWorkspace.set(workspace, members);
    this.sorted.delete(workspace);
    if (previous?.namespace && this.living(previous.namespace) === previous)
      this.byNamespace.delete(previous.namespace);
    if (next?.namespace) this.byNamespace.set(next.namespace, next);
    if (next) members.set(name, next);
    else members.delete(name);
    for (const listener of this.listeners) listener(next, previous);
  }

  private describe(cluster: Cluster, previous: Member | undefined): Member {
    const facts = clusterFacts(cluster, this.groupsIn(cluster.metadata.namespace ?? ''));
    const wanted = deploymentNamespaceOf(cluster);
    const home = wanted ? this.namespaces.get(wanted) : undefined;
    const owner = home && clusterOfNamespace(home);
    const taken = !!owner && keyOf(owner) !== facts.key;
    return {
      facts: previous && sameJson(facts, previous.facts) ? previous.facts : facts,
      uid: cluster.metadata.uid ?? '',
      mode: deliveryMode(cluster),
      terminating: !!cluster.metadata.deletionTimestamp,
      namespace: taken ? undefined : wanted,
      hasNamespace: !!home && !taken && !home.metadata.deletionTimestamp,
    };
  }
}

export function byClusterName({ facts: a }: Member, { facts: b }: Member): number {
  const [left, right] = a.name === b.name ? [a.key, b.key] : [a.name, b.name];
  return left < right ? -1 : 1;
}

/** Most events are status writes, which change nothing here. */
function sameInputs<T extends KubeObject & { status?: object }>(a: T, b: T): boolean {
  const inputs = ({ metadata: { uid, generation, deletionTimestamp, labels, annotations }, status }: T) => [
    ...[uid, generation, deletionTimestamp, labels, annotations],
    (status as Cluster['status'])?.namespace,
  ];
  return sameJson(inputs(a), inputs(b));
}
