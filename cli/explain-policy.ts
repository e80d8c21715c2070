import { CLUSTER_GROUP } from '../api/cluster-group.js';
import { CLUSTER_POLICY, type ClusterPolicy, type ClusterReport } from '../api/cluster-policy.js';
import { CLUSTER, type Cluster } from '../api/cluster.js';
import { InputError } from '../api/errors.js';
import { keyOf, type ObjectRef } from '../api/object.js';
import { POLICY } from '../api/tenant-policy.js';
import { Archive } from '../hub/policies/archive.js';
import { compileRules, dutyFor } from '../hub/policies/duty.js';
import { Ledger } from '../hub/policies/ledger.js';
import type { KubeClient } from '../kube/client.js';
import { clusterFacts } from '../planning/cluster-facts.js';
import { tenantLimits } from '../planning/tenants.js';
import { findUnserved, mustGet } from './lookup.js';
import { print, type OutputFlags } from './print.js';
import { reportLines } from './status/policy.js';

interface Explanation {
  readonly state: string;
  readonly message: string;
  readonly report?: ClusterReport;
}

async function explain(client: KubeClient, policy: ClusterPolicy, cluster: Cluster): Promise<Explanation> {
  const { namespace, name } = cluster.metadata;
  const rules = compileRules(policy, tenantLimits(await client.list(POLICY, { namespace }), []));
  if (rules.problem) return { state: 'Invalid', message: rules.problem };
  const ledger = new Ledger(client, policy.metadata);
  const [groups, archived] = await Promise.all([
    client.list(CLUSTER_GROUP, { namespace }),
    new Archive(client, policy).load(),
    ledger.load(),
  ]);
  const { targeted, mode, reason = '', basis } = dutyFor(rules, cluster, clusterFacts(cluster, groups));
  if (mode === 'leave') return { state: 'Error', message: reason };
  if (!targeted && !ledger.clusters.has(name)) return { state: 'NotTargeted', message: reason };
  const filed = archived.get(name);
  if (filed?.basis !== basis) return { state: 'Pending', message: 'it has not been checked since the last change' };
  const { report } = filed;
  const message = report.message ?? 'its queues are in step with the policy';
  return {
    state: report.state,
    message: targeted ? message : `${reason}, so its queues are to go; ${message}`,
    report,
  };
}

export async function explainPolicy(client: KubeClient, ref: ObjectRef, clusterRef: ObjectRef, flags: OutputFlags) {
  if (clusterRef.namespace !== ref.namespace)
    throw new InputError(`a ClusterPolicy covers only the Clusters of its own namespace, ${ref.namespace}`);
  const [policy, cluster] = await Promise.all([
    mustGet(client, CLUSTER_POLICY, ref),
    mustGet(client, CLUSTER, clusterRef),
  ]);
  const { state, message, report } = await explain(client, policy, cluster);
  const unserved = (await findUnserved(client, [policy]))(policy);
  await print(flags, { ...report, name: keyOf(ref), cluster: keyOf(clusterRef), state, message, unserved }, () => [
    `${ref.name} on ${clusterRef.name}: ${state}: ${message}`,
    ...(report ? reportLines(report) : []),
    ...(unserved ? [`Nothing moves while ${unserved}`] : []),
  ]);
}
