import type { ClusterPolicy } from '../../api/cluster-policy.js';
import type { Cluster } from '../../api/cluster.js';
import { sha256 } from '../../api/digest.js';
import { messageOf } from '../../api/errors.js';
import { compilePolicy, type Assignment, type CompiledPolicy } from '../../planning/policy/assignment.js';
import type { ClusterFacts } from '../../planning/cluster-facts.js';
import { resyncMsOf } from '../bundle/inputs.js';
import type { Hub } from '../hub.js';

const DEFAULT_RESYNC_MS = 5 * 60_000;

/** An assignment, and the cluster that it is for. Its `basis` also covers how that cluster is reached. */
export interface Duty extends Assignment {
  readonly cluster: Cluster;
}

export interface Rules extends CompiledPolicy {
  readonly resyncMs: number;
}

/** Cached objects are replaced, never edited, so a policy's identity stands for its content. */
const compiled = new WeakMap<ClusterPolicy, Rules>();

export function rulesOf(policy: ClusterPolicy): Rules {
  let rules = compiled.get(policy);
  if (rules) return rules;
  try {
    const resyncMs = resyncMsOf(policy.spec?.resyncPeriod, DEFAULT_RESYNC_MS);
    rules = { ...compilePolicy(policy), resyncMs };
  } catch (error) {
    rules = { ...compilePolicy(policy, messageOf(error)), resyncMs: DEFAULT_RESYNC_MS };
  }
  compiled.set(policy, rules);
  return rules;
}

export function routeOf({ metadata, spec }: Cluster): string {
  return [metadata.uid, spec?.kubeConfigSecretNamespace, spec?.kubeConfigSecret].join();
}

export function dutyFor(policy: ClusterPolicy, cluster: Cluster, facts: ClusterFacts): Duty {
  const assignment = rulesOf(policy).assign(facts);
  return { ...assignment, cluster, basis: `${assignment.basis} ${sha256(routeOf(cluster)).slice(0, 8)}` };
}

/** Undefined for a Cluster that is gone or going. Deleting a Cluster leaves its queues, as it does its workloads. */
export function dutyOf(hub: Hub, policy: ClusterPolicy, name: string): Duty | undefined {
  const member = hub.members.get(policy.metadata.namespace ?? '', name);
  const cluster = member && !member.terminating ? hub.clusters.get(member.facts.key) : undefined;
  return member && cluster && dutyFor(policy, cluster, member.facts);
}
