import { BUNDLE_DEPLOYMENT } from '../../api/bundle-deployment.js';
import { CLUSTER, type Cluster } from '../../api/cluster.js';
import { findCondition } from '../../api/conditions.js';
import { CONDITION, LABEL } from '../../api/keys.js';
import { keyOf, refOf, type KubeObject } from '../../api/object.js';
import { byName } from '../../api/order.js';
import { shardOf } from '../../hub/hub.js';
import type { KubeClient } from '../../kube/client.js';
import { OFFLINE, WAIT_CHECK_IN } from '../../planning/cluster-status.js';
import { deliveryMode, isUnreachable } from '../../planning/delivery-mode.js';
import { assertFleetStopped, CRD_REMEDY, crdProblems } from '../../workers/preflight.js';
import { findUnserved, systemNamespace } from '../lookup.js';
import { SERVED_KINDS } from '../subject.js';
import { firstFew, ok, problem, type Finding } from './finding.js';

const TIMEOUT_MS = 10_000;

export async function checkHub(client: KubeClient): Promise<Finding[]> {
  const { gitVersion } = await client.request<{ gitVersion: string }>('GET', '/version', { timeoutMs: TIMEOUT_MS });
  return [ok(`${client.connection.server} runs Kubernetes ${gitVersion}`)];
}

export async function checkCrds(client: KubeClient): Promise<Finding[]> {
  const [first, ...others] = await crdProblems(client);
  if (!first) return [ok('all are installed, with every field of this version')];
  return [problem(others.length > 0 ? `${first}, and ${others.length} more need updating` : first, CRD_REMEDY)];
}

export async function checkShards(client: KubeClient): Promise<Finding[]> {
  await assertFleetStopped(client, systemNamespace());
  const kinds = [CLUSTER, ...Object.values(SERVED_KINDS)];
  const objects = (
    await Promise.all(kinds.map((kind) => client.list<KubeObject>(kind, { metadataOnly: true })))
  ).flat();
  // A hub needs the default shard even when no object names it.
  const shards = [...new Set(['', ...objects.map(shardOf)])].sort();
  const standIn = (shard: string) => ({ metadata: { name: shard, labels: { [LABEL.shard]: shard } } });
  const problemOf = await findUnserved(client, shards.map(standIn));
  const unserved = shards.filter((shard) => problemOf(standIn(shard)));
  if (unserved.length === 0) return [ok(`each has a worker: ${shards.map((shard) => shard || 'default').join(', ')}`)];
  return firstFew(unserved, (shard) => {
    const [first, ...others] = objects.filter((object) => shardOf(object) === shard);
    const more = others.length > 0 ? ` and ${others.length} more` : '';
    const waiting = first ? `; waiting: ${first.kind} ${keyOf(first.metadata)}${more}` : '';
    return problem(`${problemOf(standIn(shard))}${waiting}`);
  });
}

async function whyOffline(client: KubeClient, cluster: Cluster): Promise<Finding> {
  const { metadata, status } = cluster;
  if (deliveryMode(cluster) !== 'Direct') {
    const message = `${keyOf(metadata)}: its agent last checked in at ${status?.agent?.lastSeen}`;
    return problem(
      message,
      'read the log of the Deployment fleet-agent on that cluster, and check its route to the hub',
    );
  }
  const deployments = await client.list(BUNDLE_DEPLOYMENT, { namespace: status?.namespace });
  const cause = findCondition(deployments.find(isUnreachable)?.status?.conditions, CONDITION.reachable)?.message;
  return problem(`${keyOf(metadata)}: ${cause ?? findCondition(status?.conditions, CONDITION.ready)?.message}`);
}

/** What the workers report. This machine's own route to a cluster would say nothing about theirs. */
export async function checkClusters(client: KubeClient): Promise<Finding[]> {
  const clusters = (await client.list(CLUSTER)).sort(byName);
  const inState = (state: string) => clusters.filter(({ status }) => status?.display?.state === state);
  const agentless = inState(WAIT_CHECK_IN).filter((cluster) => deliveryMode(cluster) !== 'Direct');
  const unclaimed = clusters.flatMap(({ metadata, status }) =>
    Object.entries(status?.unclaimedReleases ?? {}).map(([bundle, release]) => ({ metadata, bundle, release })),
  );
  const findings = [
    ...(await firstFew(inState(OFFLINE), (cluster) => whyOffline(client, cluster))),
    ...(await firstFew(agentless, ({ metadata }) => ({
      level: 'warning',
      message: `${keyOf(metadata)}: no agent has checked in yet`,
      remedy: `apply on that cluster what this prints: fairlead cluster token ${metadata.name} -n ${metadata.namespace}`,
    }))),
    ...(await firstFew(unclaimed, ({ metadata, bundle, release }) => ({
      level: 'warning',
      message: `${keyOf(metadata)}: no Bundle claims the release ${release}, which is kept`,
      remedy: `apply the Bundle ${bundle} again, or run on that cluster: helm uninstall ${refOf(release).name} -n ${refOf(release).namespace}`,
    }))),
  ];
  return findings.length > 0 ? findings : [ok(`none of ${clusters.length} is reported offline`)];
}
