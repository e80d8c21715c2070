import type { BundleDeployment } from '../api/bundle-deployment.js';
import type { ClusterGroup, ClusterGroupStatus } from '../api/cluster-group.js';
import { deploymentNamespaceOf, type Cluster, type ClusterStatus } from '../api/cluster.js';
import {
  findCondition,
  outcomeCondition,
  setCondition,
  type Condition,
  type ConditionUpdate,
} from '../api/conditions.js';
import { CONDITION, LABEL } from '../api/keys.js';
import { byName, compareBytes } from '../api/order.js';
import { recordOrNone } from '../api/records.js';
import { compileGroup } from './cluster-facts.js';
import { deliveryMode, isOffline, isUnreachable } from './delivery-mode.js';
import {
  addResourceCounts,
  addSummaries,
  deploymentState,
  MAX_LISTED,
  readyCondition,
  readyFraction,
  resourceCountsOf,
  summarize,
  worstState,
} from './summary.js';

/** The two values of a Cluster's `display.state` that are about the cluster itself. */
export const OFFLINE = 'Offline';
export const WAIT_CHECK_IN = 'WaitCheckIn';

/** Agents that do not strike off what they have uninstalled, such as Fleet's, must not let the list grow for ever. */
const MAX_PENDING_UNINSTALLS = 1000;

/** What this process knows of whether a direct cluster answers. */
export interface Probe {
  /** False until the first one has. */
  readonly ended: boolean;
  /** Why it does not answer, and the remedy. */
  readonly cause?: string;
}

export interface Probes {
  probeOf(cluster: Cluster): Probe;
  onProbeChange(listener: (cluster: Cluster) => void): void;
}

export interface ClusterView {
  readonly probe?: Probe;
  readonly deployments: readonly BundleDeployment[];
  readonly now: number;
  readonly checkinIntervalMs: number;
  /** Why the cluster's namespace is not in place. */
  readonly problem?: string;
}

const notReady = (reason: string, message: string) => outcomeCondition(CONDITION.ready, message, reason);

function withConditions(
  old: Condition[] | undefined,
  ready: ConditionUpdate,
  problem: string | undefined,
  now: number,
) {
  const processed = setCondition(old, outcomeCondition(CONDITION.processed, problem), now);
  return setCondition(processed, problem ? notReady('Error', problem) : ready, now);
}

/** GitRepos or HelmOps, told apart by `label`. One is ready when all its BundleDeployments here are. */
function countSources(deployments: readonly BundleDeployment[], label: string, offline: boolean) {
  const sources = new Map<string, boolean>();
  for (const deployment of deployments) {
    const { labels } = deployment.metadata;
    if (!labels?.[label]) continue;
    const key = `${labels[LABEL.bundleNamespace]}/${labels[label]}`;
    sources.set(key, (sources.get(key) ?? true) && !offline && deploymentState(deployment) === 'Ready');
  }
  return { desired: sources.size, ready: [...sources.values()].filter(Boolean).length };
}

/** What a probe has against a direct cluster. Until a new worker's first has ended, the last worker's verdict stands. */
function objection({ status }: Cluster, { ended, cause }: Probe): ConditionUpdate | undefined {
  if (ended) return cause ? notReady(OFFLINE, `the cluster is offline: ${cause}`) : undefined;
  const before = findCondition(status?.conditions, CONDITION.ready);
  if (!before || before.reason === WAIT_CHECK_IN) return notReady(WAIT_CHECK_IN, 'it has not answered yet');
  return before.reason === OFFLINE ? notReady(OFFLINE, before.message ?? OFFLINE) : undefined;
}

/** The orders and reports of sweeps, without the oldest orders past the limit and the releases that are claimed again. */
function tidyLeftovers({ status = {} }: Cluster, deployments: readonly BundleDeployment[]): ClusterStatus {
  const orders = Object.entries(status.pendingUninstalls ?? {})
    .sort(([, a], [, b]) => compareBytes(b.deletedAt ?? '', a.deletedAt ?? ''))
    .slice(0, MAX_PENDING_UNINSTALLS);
  const unclaimed = Object.entries(status.unclaimedReleases ?? {}).filter(
    ([name]) => !deployments.some(({ metadata }) => metadata.name === name),
  );
  return { pendingUninstalls: recordOrNone(orders), unclaimedReleases: recordOrNone(unclaimed) };
}

/** The whole status that a Cluster should have. Fields and conditions of other writers are carried over. */
export function clusterStatus(cluster: Cluster, view: ClusterView): ClusterStatus {
  const { now, checkinIntervalMs, problem, probe } = view;
  const lastSeen = cluster.status?.agent?.lastSeen;
  const deployments = view.deployments.filter(({ metadata }) => !metadata.deletionTimestamp);
  const items = deployments.map((deployment) => ({
    name: deployment.metadata.name,
    deployment,
    offline: isOffline(cluster, deployment, now, checkinIntervalMs),
  }));
  const summary = summarize(items);
  const silent = isOffline(cluster, undefined, now, checkinIntervalMs);
  const direct = deliveryMode(cluster) === 'Direct';
  const offline = silent || (direct && deployments.some(isUnreachable));
  const unseen = deliveryMode(cluster) === 'Agent' && !lastSeen;
  const gitRepos = countSources(deployments, LABEL.repoName, silent);
  const helmOps = countSources(deployments, LABEL.helmOpName, silent);

  let ready = readyCondition(summary, 'Bundle');
  if (silent) ready = notReady(OFFLINE, `the cluster is offline: its agent last checked in at ${lastSeen}`);
  else if (unseen && deployments.length === 0) ready = notReady(WAIT_CHECK_IN, 'its agent has not checked in yet');
  const objected = direct && probe && ready.status === 'True' ? objection(cluster, probe) : undefined;

  return {
    ...cluster.status,
    ...tidyLeftovers(cluster, deployments),
    namespace: deploymentNamespaceOf(cluster),
    summary,
    resourceCounts: addResourceCounts(items.map((item) => resourceCountsOf(item.deployment, item.offline))),
    desiredReadyGitRepos: gitRepos.desired,
    readyGitRepos: gitRepos.ready,
    desiredReadyHelmOps: helmOps.desired,
    readyHelmOps: helmOps.ready,
    display: {
      readyBundles: readyFraction(summary),
      state: offline ? OFFLINE : unseen ? WAIT_CHECK_IN : (objected?.reason ?? worstState(summary)),
    },
    conditions: withConditions(cluster.status?.conditions, objected ?? ready, problem, now),
  };
}

/** The whole status that a group should have, given the Clusters of its namespace. */
export function groupStatus(group: ClusterGroup, clusters: readonly Cluster[], now: number): ClusterGroupStatus {
  const { holds, problem } = compileGroup(group);
  const members = clusters.filter(({ metadata }) => holds(metadata.labels)).sort(byName);
  const summary = addSummaries(members.map(({ status }) => status?.summary));
  const nonReady = members.filter(
    ({ status }) => status?.display?.state === OFFLINE || status?.summary?.ready !== status?.summary?.desiredReady,
  );
  const named = nonReady.slice(0, MAX_LISTED).map(({ metadata }) => metadata.name);
  const fraction = `${members.length - nonReady.length}/${members.length}`;

  // A member that is offline but has no Bundles leaves no mark in the summary.
  let ready = readyCondition(summary, 'Bundle');
  if (!ready.message && named.length > 0)
    ready = notReady(OFFLINE, `${OFFLINE}(${nonReady.length}) [Cluster ${named[0]}]`);

  return {
    ...group.status,
    clusterCount: members.length,
    nonReadyClusterCount: nonReady.length,
    nonReadyClusters: named.length > 0 ? named : undefined,
    summary,
    resourceCounts: addResourceCounts(members.map(({ status }) => status?.resourceCounts)),
    display: {
      readyClusters: named.length > 0 ? `${fraction} (${named.join()})` : fraction,
      readyBundles: readyFraction(summary),
      state: worstState(summary),
    },
    conditions: withConditions(group.status?.conditions, ready, problem, now),
  };
}
