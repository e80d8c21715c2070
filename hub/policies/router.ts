import type { ClusterPolicy } from '../../api/cluster-policy.js';
import type { Store } from '../../kube/store.js';
import { admitClusterPolicy } from '../../planning/tenants.js';
import type { Hub } from '../hub.js';
import type { Member } from '../members.js';
import { tenantsOf } from '../tenants.js';
import type { Wake } from '../waker.js';
import { routeOf, rulesOf } from './duty.js';

/** Wakes this shard's policies for the changes to Clusters and groups, of any shard, that alter what they ask. */
export function routeToPolicies(hub: Hub, policies: Store<ClusterPolicy>, wake: Wake): void {
  const policiesIn = policies.index((policy) => (hub.owns(policy) ? policy.metadata.namespace : undefined));
  const basisOf = (policy: ClusterPolicy, member: Member | undefined) =>
    member && !member.terminating ? rulesOf(hub, policy).assign(member.facts).basis : undefined;

  tenantsOf(hub).onVerdictChange(
    policies,
    (limits, { spec }) => admitClusterPolicy(limits, spec),
    (policy) => wake(policy, 'tenant limits changed'),
  );

  hub.members.onChange((next, previous) => {
    const { namespace = '', name = '' } = (next ?? previous)?.facts ?? {};
    for (const policy of policiesIn(namespace)) {
      if (basisOf(policy, next) !== basisOf(policy, previous)) wake(policy, `cluster ${name} changed`);
    }
  });

  hub.clusters.onChange((next, previous) => {
    if (!next || !previous || routeOf(next) === routeOf(previous)) return;
    const { namespace = '', name } = next.metadata;
    for (const policy of policiesIn(namespace)) wake(policy, `cluster ${name} is reached another way`);
  });
}
