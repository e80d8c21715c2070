import type { ClusterPolicy } from '../../api/cluster-policy.js';
import type { Cluster } from '../../api/cluster.js';
import { sha256 } from '../../api/digest.js';
import { messageOf } from '../../api/errors.js';
import { compilePolicy, type Assignment, type CompiledPolicy } from '../../planning/policy/assignment.js';
import type { ClusterFacts } from '../../planning/cluster-facts.js';
import { admitClusterPolicy, type TenantLimits } from '../../planning/tenants.js';
import { resyncMsOf } from '../bundle/inputs.js';
import type { Hub } from '../hub.js';
import { tenantsOf } from '../tenants.js';

const DEFAULT_RESYNC_MS = 5 * 60_000;

/** An assignment, and the cluster that it is for. Its `basis` also covers how that cluster is reached. */
export interface Duty extends Assignment {
  readonly cluster: Cluster;
  /** Whose rights it is carried out with. Undefined for those of the kubeconfig. */
  readonly serviceAccount?: string;
}

export interface Rules extends CompiledPolicy {
  readonly resyncMs: number;
  readonly serviceAccount?: string;
}

/** Cached objects are replaced, never edited, so a policy's identity stands for its content. */
const compiled = new WeakMap<ClusterPolicy, { readonly limits: TenantLimits; readonly rules: Rules }>();

export function compileRules(policy: ClusterPolicy, limits: TenantLimits): Rules {
  const serviceAccount = policy.spec?.serviceAccount;
  try {
    admitClusterPolicy(limits, policy.spec);
    const resyncMs = resyncMsOf(policy.spec?.resyncPeriod, DEFAULT_RESYNC_MS);
    return { ...compilePolicy(policy), resyncMs, serviceAccount };
  } catch (error) {
    return { ...compilePolicy(policy, messageOf(error)), resyncMs: DEFAULT_RESYNC_MS, serviceAccount };
  }
}

export function rulesOf(hub: Hub, policy: ClusterPolicy): Rules {
  const limits = tenantsOf(hub).limitsIn(policy.metadata.namespace);
  const known = compiled.get(policy);
  if (known?.limits === limits) return known.rules;
  const rules = compileRules(policy, limits);
  compiled.set(policy, { limits, rules });
  return rules;
}

export function routeOf({ metadata, spec }: Cluster): string {
  return [metadata.uid, spec?.kubeConfigSecretNamespace, spec?.kubeConfigSecret].join();
}

export function dutyFor({ assign, serviceAccount }: Rules, cluster: Cluster, facts: ClusterFacts): Duty {
  const assignment = assign(facts);
  return {
    ...assignment,
    cluster,
    serviceAccount,
    basis: `${assignment.basis} ${sha256(routeOf(cluster)).slice(0, 8)}`,
  };
}

/** Undefined for a Cluster that is gone or going. Deleting a Cluster leaves its queues, as it does its workloads. */
export function dutyOf(hub: Hub, policy: ClusterPolicy, name: string): Duty | undefined {
  const member = hub.members.get(policy.metadata.namespace ?? '', name);
  const cluster = member && !member.terminating ? hub.clusters.get(member.facts.key) : undefined;
  return member && cluster && dutyFor(rulesOf(hub, policy), cluster, member.facts);
}
