/** What `fairlead plan` finds. `-o json` prints it as it is. */
export interface PlanReport {
  readonly bundles: readonly BundlePlan[];
  readonly warnings: readonly string[];
}

export interface BundlePlan {
  readonly name: string;
  readonly namespace: string;
  /** What happens to the Bundle object itself. */
  readonly change: 'create' | 'update' | 'delete' | 'none';
  /** Cluster names. One in another workspace has that in front. */
  readonly gain: readonly string[];
  readonly update: readonly string[];
  readonly lose: readonly string[];
  readonly unchanged: number;
  /** In rollout order. */
  readonly partitions: readonly PartitionPlan[];
  /** Clusters that wait for something other than their turn. */
  readonly waiting: readonly Remark[];
  /** Clusters that keep what they have, since the Bundle cannot be worked out or rendered for them. */
  readonly errors: readonly Remark[];
  /** The part of `lose` that the removal guard would hold. */
  readonly held?: Remark & { readonly command: string };
  readonly diffs: readonly DiffGroup[];
}

export interface PartitionPlan {
  readonly name: string;
  /** Those of its members that gain or update. */
  readonly clusters: readonly string[];
  readonly size: number;
  readonly maxUnavailable: number;
  readonly requireApproval: boolean;
  readonly soak?: string;
}

/** With no clusters, it concerns the whole Bundle. */
export interface Remark {
  readonly message: string;
  readonly clusters: readonly string[];
}

export interface Difference {
  readonly objects: readonly ObjectDiff[];
  readonly notes: readonly string[];
}

/** Clusters on which exactly the same changes. */
export interface DiffGroup extends Difference {
  readonly clusters: readonly string[];
}

export interface ObjectDiff {
  readonly action: 'add' | 'change' | 'remove';
  /** Such as `Deployment.apps shop/web`. */
  readonly object: string;
  /** Hunks of a unified diff; empty for a removal. */
  readonly diff: string;
}

/** Gathers the clusters that have the same thing to say, in order of first appearance. */
export function grouped<T>(entries: Iterable<readonly [cluster: string, item: T]>): { item: T; clusters: string[] }[] {
  const byIdentity = new Map<T, { item: T; clusters: string[] }>();
  const byText = new Map<string, { item: T; clusters: string[] }>();
  for (const [cluster, item] of entries) {
    let group = byIdentity.get(item);
    if (!group) {
      const text = JSON.stringify(item);
      group = byText.get(text) ?? { item, clusters: [] };
      byText.set(text, group);
      byIdentity.set(item, group);
    }
    group.clusters.push(cluster);
  }
  return [...byText.values()];
}

export function remarksOf(entries: Iterable<readonly [cluster: string, message: string]>): Remark[] {
  return grouped(entries).map(({ item, clusters }) => ({ message: item, clusters }));
}

export function hasChanges({ change, gain, update, lose }: BundlePlan): boolean {
  return change !== 'none' || gain.length + update.length + lose.length > 0;
}
