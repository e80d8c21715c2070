import pLimit from 'p-limit';
import { CLUSTER, type Cluster } from '../../api/cluster.js';
import { updateStatus } from '../../kube/update.js';
import { compileWindows } from '../../planning/windows.js';
import type { Hub } from '../hub.js';

// A Cluster's `scheduled` and `activeSchedule` inform people, and its own agent. No gate on the hub reads them, since an
// agent can write them.

const CONCURRENCY = 16;
/** Keeps a pass short in a large fleet. The rest follow in the next one. */
const WRITES_PER_PASS = 1000;

interface Flags {
  readonly scheduled?: boolean;
  readonly activeSchedule?: boolean;
}

export function sameFlags(a: Flags = {}, b: Flags = {}): boolean {
  return !a.scheduled === !b.scheduled && !a.activeSchedule === !b.activeSchedule;
}

/** What the flags should be, by all the Schedules of a workspace, so that every shard arrives at the same. */
export function wantedFlags(hub: Hub, workspace: string): (cluster: Cluster) => Flags {
  const windows = compileWindows(hub.schedulesIn(workspace));
  return ({ metadata, status = {} }) => {
    const member = hub.members.get(workspace, metadata.name);
    if (!member) return { scheduled: status.scheduled, activeSchedule: status.activeSchedule };
    const { scheduled, open } = windows.at(member.facts, Date.now());
    return { scheduled: scheduled || undefined, activeSchedule: (scheduled && open) || undefined };
  };
}

export function clustersWithStaleFlags(hub: Hub, workspace: string): Cluster[] {
  const wanted = wantedFlags(hub, workspace);
  return hub.members
    .in(workspace)
    .flatMap(({ facts }) => hub.clusters.get(facts.key) ?? [])
    .filter((cluster) => !sameFlags(cluster.status, wanted(cluster)));
}

/** Writes the flags that are wrong, and tells whether that was all of them. One failure does not stop the others. */
export async function syncFlags(hub: Hub, workspace: string, signal: AbortSignal): Promise<boolean> {
  const stale = clustersWithStaleFlags(hub, workspace);
  const wanted = wantedFlags(hub, workspace);
  const limit = pLimit(CONCURRENCY);
  const write = (cluster: Cluster) =>
    updateStatus(hub.client, CLUSTER, cluster, (current) => ({ ...current.status, ...wanted(current) }), {
      fieldManager: 'fairlead-schedules',
      signal,
    });
  const results = await Promise.allSettled(stale.slice(0, WRITES_PER_PASS).map((cluster) => limit(write, cluster)));
  for (const result of results) if (result.status === 'rejected') throw result.reason;
  return stale.length <= WRITES_PER_PASS;
}
