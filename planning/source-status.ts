import type { Bundle } from '../api/bundle.js';
import { findCondition, outcomeCondition, setCondition, type ConditionUpdate } from '../api/conditions.js';
import type { GitRepoStatus } from '../api/git-repo.js';
import { CONDITION } from '../api/keys.js';
import { recordOrNone } from '../api/records.js';
import { SOURCE_CONDITION } from '../api/source-sync.js';
import { sourceResources, type Placement } from './source-resources.js';
import {
  addResourceCounts,
  addSummaries,
  deploymentState,
  readyFraction,
  resourceCountsOf,
  worstState,
} from './summary.js';

export interface SourceView {
  /** In name order. */
  readonly bundles: readonly Bundle[];
  readonly placements: readonly Placement[];
  readonly now: number;
}

const MAX_COUNTED_CLUSTERS = 2000;

export const isObserved = ({ metadata, status }: Bundle): boolean => status?.observedGeneration === metadata.generation;

/** Adds the roll-up of its Bundles to a GitRepo's or HelmOp's status. Everything else in it is carried over. */
export function withRollUp<S extends GitRepoStatus>(status: S, view: SourceView): S {
  const { bundles, placements, now } = view;
  const summary = addSummaries(bundles.map((bundle) => bundle.status?.summary));
  const byCluster = new Map<string, Placement[]>();
  for (const placement of placements) {
    const here = byCluster.get(placement.cluster) ?? [];
    byCluster.set(placement.cluster, here);
    here.push(placement);
  }
  const isReady = ({ deployment, offline }: Placement) => deploymentState(deployment, { offline }) === 'Ready';
  const countsOf = (some: readonly Placement[]) =>
    addResourceCounts(some.map(({ deployment, offline }) => resourceCountsOf(deployment, offline)));
  const perCluster = [...byCluster]
    .slice(0, MAX_COUNTED_CLUSTERS)
    .map(([cluster, here]) => [cluster, countsOf(here)] as const);
  const ready = readiness(status, view);
  const isStalled = findCondition(status.conditions, SOURCE_CONDITION.stalled)?.status === 'True';
  const isUpdating = status.gitJobStatus !== undefined && status.gitJobStatus !== 'Current';

  return {
    ...status,
    summary,
    desiredReadyClusters: byCluster.size,
    readyClusters: [...byCluster.values()].filter((here) => here.every(isReady)).length,
    resourceCounts: countsOf(placements),
    perClusterResourceCounts: recordOrNone(perCluster),
    resources: placements.length > 0 ? sourceResources(placements) : undefined,
    display: {
      readyBundleDeployments: readyFraction(summary),
      state: isUpdating ? 'GitUpdating' : worstState(summary),
      message: ready.message,
      error: isStalled || Boolean(summary.errApplied) || undefined,
    },
    conditions: setCondition(status.conditions, ready, now),
  };
}

/** Ready means that the newest commit or version is what every Bundle has deployed. */
function readiness(status: GitRepoStatus, { bundles }: SourceView): ConditionUpdate {
  const notReady = (reason: string, message = '') => outcomeCondition(CONDITION.ready, message || reason, reason);
  for (const type of [SOURCE_CONDITION.stalled, SOURCE_CONDITION.reconciling]) {
    const condition = findCondition(status.conditions, type);
    if (condition?.status === 'True') return notReady(condition.reason ?? type, condition.message);
  }
  if (bundles.length === 0) return notReady('Pending', 'there are no Bundles yet');
  let waiting: ConditionUpdate | undefined;
  for (const bundle of bundles) {
    const title = `Bundle ${bundle.metadata.name}`;
    const own = findCondition(bundle.status?.conditions, CONDITION.ready);
    if (bundle.metadata.deletionTimestamp) waiting ??= notReady('Pending', `${title} is being removed`);
    else if (!isObserved(bundle) || !own)
      waiting ??= notReady('Pending', `${title} has changed, and its rollout has not begun`);
    else if (own.status !== 'True')
      return notReady(own.reason ?? 'NotReady', `${title}: ${own.message ?? 'not ready'}`);
  }
  return waiting ?? outcomeCondition(CONDITION.ready);
}
