import { CLUSTER, deploymentNamespaceOf, type Cluster } from '../../api/cluster.js';
import { keyOf } from '../../api/object.js';
import { updateStatus } from '../../kube/update.js';
import { clusterStatus, type Probes } from '../../planning/cluster-status.js';
import { onlineUntil } from '../../planning/delivery-mode.js';
import { debounceKeys } from '../debounce.js';
import type { Hub } from '../hub.js';
import { WorkQueue } from '../work-queue.js';

/** Says that a Cluster's namespace has been looked at, and what is wrong with it if anything. */
export type ReportCluster = (cluster: Cluster, problem: string | undefined) => void;

/** Keeps the status of this shard's Clusters in step with their BundleDeployments, whichever shard wrote those. */
export function startClusterStatus(hub: Hub, probes: Probes | undefined): ReportCluster {
  const { client, log, signal } = hub;
  /** A Cluster gets no status before its first report, so that it is never shown as sound and then corrected. */
  const problems = new Map<string, string | undefined>();

  async function write(key: string): Promise<void> {
    const known = hub.clusters.get(key);
    if (!known || !hub.owns(known) || known.metadata.deletionTimestamp || !problems.has(key)) return;
    const { checkinIntervalMs } = hub.config;
    const [now, problem] = [Date.now(), problems.get(key)];
    const statusOf = (cluster: Cluster) => {
      const deployments = problem ? [] : hub.deploymentsIn(deploymentNamespaceOf(cluster) ?? '');
      return clusterStatus(cluster, { deployments, now, checkinIntervalMs, problem, probe: probes?.probeOf(cluster) });
    };
    const written = await updateStatus(client, CLUSTER, known, statusOf, { signal });
    // Silence makes no event, so only a timer can notice it.
    const deadline = written && onlineUntil(written, checkinIntervalMs);
    if (deadline && deadline >= now) queue.addAfter(key, deadline - Date.now() + 1);
  }

  const queue = new WorkQueue(write, { title: "writing a Cluster's status", concurrency: 8, log, signal });
  const touch = debounceKeys((key) => queue.add(key));

  hub.deployments.onChange((next, previous) => {
    const deployment = next ?? previous;
    const cluster = deployment && hub.clusterOf(deployment);
    if (cluster && hub.owns(cluster)) touch(keyOf(cluster.metadata));
  });
  hub.clusters.onChange((next, previous) => {
    if (previous && !(next && hub.owns(next))) problems.delete(keyOf(previous.metadata));
  });
  probes?.onProbeChange(({ metadata }) => touch(keyOf(metadata)));
  hub.configSource.onChange(() => problems.forEach((_, key) => touch(key)));

  return (cluster, problem) => {
    const key = keyOf(cluster.metadata);
    problems.set(key, problem);
    // An agent cannot check in before there is a status, so the first one does not wait.
    if (cluster.status?.namespace === deploymentNamespaceOf(cluster)) touch(key);
    else queue.add(key);
  };
}
