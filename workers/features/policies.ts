import { createPolicyActivities } from '../../activities/cluster-policy.js';
import { CLUSTER_POLICY } from '../../api/cluster-policy.js';
import { routeToPolicies } from '../../hub/policies/router.js';
import type { StartFeature } from '../feature.js';

export const startPolicies: StartFeature = async ({ hub, runs, direct }) => {
  const policies = hub.watch(CLUSTER_POLICY);
  await hub.sync();
  const wake = runs.serve('ClusterPolicy', policies);
  routeToPolicies(hub, policies, wake);
  return { activities: createPolicyActivities({ hub, policies, direct, wake }) };
};
