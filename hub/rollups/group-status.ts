import { CLUSTER_GROUP, type ClusterGroup } from '../../api/cluster-group.js';
import type { Cluster } from '../../api/cluster.js';
import { keyOf } from '../../api/object.js';
import { sameJson, updateStatus } from '../../kube/update.js';
import { compileGroup } from '../../planning/cluster-facts.js';
import { groupStatus } from '../../planning/cluster-status.js';
import { debounceKeys } from '../debounce.js';
import type { Hub } from '../hub.js';
import { WorkQueue } from '../work-queue.js';

/** All that a group reads of a member. A check-in changes none of it. */
const seenByGroups = (cluster: Cluster | undefined) =>
  cluster && [
    cluster.metadata.labels,
    cluster.status?.summary,
    cluster.status?.resourceCounts,
    cluster.status?.display,
  ];

/** Keeps the status of this shard's ClusterGroups in step with that of their members, in whichever shard. */
export function startGroupStatus(hub: Hub): void {
  const { client, log, signal } = hub;
  const clustersIn = hub.clusters.index(({ metadata }) => metadata.namespace);
  const ownGroupsIn = hub.groups.index((group) => (hub.owns(group) ? group.metadata.namespace : undefined));

  async function write(key: string): Promise<void> {
    const known = hub.groups.get(key);
    if (!known || !hub.owns(known)) return;
    const statusOf = (group: ClusterGroup) =>
      groupStatus(group, clustersIn(group.metadata.namespace ?? ''), Date.now());
    await updateStatus(client, CLUSTER_GROUP, known, statusOf, { signal });
  }

  const queue = new WorkQueue(write, { title: "writing a ClusterGroup's status", concurrency: 4, log, signal });
  const touch = debounceKeys((key) => queue.add(key));
  const touchGroup = (group: ClusterGroup | undefined) => group && hub.owns(group) && touch(keyOf(group.metadata));

  hub.groups.list().forEach(touchGroup);
  hub.groups.onChange(touchGroup);
  hub.clusters.onChange((next, previous) => {
    const groups = ownGroupsIn((next ?? previous)?.metadata.namespace ?? '');
    if (groups.length === 0 || sameJson(seenByGroups(next), seenByGroups(previous))) return;
    for (const group of groups) {
      const { holds } = compileGroup(group);
      if ([next, previous].some((cluster) => cluster && holds(cluster.metadata.labels))) touchGroup(group);
    }
  });
}
