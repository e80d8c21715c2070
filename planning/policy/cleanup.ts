import type { Retiring } from '../../api/cluster-policy.js';
import { findCondition } from '../../api/conditions.js';
import type { QueueObject, Workload } from '../../api/kueue.js';
import { keyOf } from '../../api/object.js';
import { compareBytes } from '../../api/order.js';
import { someOf } from '../rollout/wording.js';
import type { Intent } from './intent.js';
import { disowned, ownerHashOf } from './revise.js';
import { flavorsOf, idOf, missingQueues, spentCopies, type Snapshot, type Step } from './snapshot.js';

/** Unfinished Workloads, by the ID of each queue that they depend on. Kueue's own counters cannot prove a queue idle. */
export type Usage = Map<string, { running: number; pending: number }>;

export function countWorkload(usage: Usage, { metadata, spec, status }: Workload): void {
  if (findCondition(status?.conditions, 'Finished')?.status === 'True') return;
  const admittedBy = status?.admission?.clusterQueue;
  const count = (id: string) => {
    const jobs = usage.get(id) ?? { running: 0, pending: 0 };
    jobs[admittedBy ? 'running' : 'pending']++;
    usage.set(id, jobs);
  };
  if (spec?.queueName) count(idOf('LocalQueue', { namespace: metadata.namespace, name: spec.queueName }));
  if (admittedBy) count(idOf('ClusterQueue', { name: admittedBy }));
}

export interface CleanupPlan {
  /** What can be done now, in any order. Read the cluster again before planning what follows. */
  readonly steps: Step[];
  readonly retiring: Retiring[];
}

function unwanted({ owner, ids }: Intent, { objects }: Snapshot): [string, QueueObject][] {
  return [...objects].filter(([id, live]) => ownerHashOf(live) === owner.hash && !ids.has(id));
}

export function hasLeftovers(intent: Intent, snapshot: Snapshot): boolean {
  return unwanted(intent, snapshot).length > 0 || [...snapshot.saved.keys()].some((id) => !intent.ids.has(id));
}

/** For each flavor and ClusterQueue, the objects that name it: anyone's, and also those that are about to come back. */
function dependentsIn(snapshot: Snapshot): Map<string, string[]> {
  const dependents = new Map<string, string[]>();
  for (const [id, object] of [...snapshot.objects, ...missingQueues(snapshot)]) {
    const name = object.spec?.clusterQueue;
    const needs = name ? [idOf('ClusterQueue', { name })] : [];
    for (const needed of [...needs, ...flavorsOf(object).map((flavor) => idOf('ResourceFlavor', { name: flavor }))]) {
      const known = dependents.get(needed) ?? [];
      dependents.set(needed, known);
      known.push(id);
    }
  }
  return dependents;
}

/** Plans the removal of what is no longer wanted. `usage` must have been read after `snapshot`. */
export function planCleanup(intent: Intent, snapshot: Snapshot, usage: Usage): CleanupPlan {
  const dependents = dependentsIn(snapshot);
  const steps: Step[] = [];
  const retiring: Retiring[] = [];

  function whyItStays(id: string, { metadata }: QueueObject): string | undefined {
    const [jobs, users] = [usage.get(id), dependents.get(id)];
    if (jobs) return `${jobs.running} running and ${jobs.pending} pending Workloads use it`;
    if (users) return `it is named by ${someOf(users.sort(compareBytes), 3)}`;
    return metadata.deletionTimestamp && `it is being deleted, and waits for ${metadata.finalizers?.join(', ')}`;
  }

  for (const [id, live] of unwanted(intent, snapshot).sort(([a], [b]) => compareBytes(a, b))) {
    const reason = whyItStays(id, live);
    if (intent.keep) steps.push({ action: 'disown', id, live, next: disowned(live) });
    else if (reason) retiring.push({ kind: live.kind, name: keyOf(live.metadata), ...usage.get(id), reason });
    else steps.push({ action: live.kind === 'LocalQueue' ? 'retire' : 'delete', id, live });
  }
  // A job may have arrived between the look that found a LocalQueue idle and its deletion.
  for (const [id, next] of missingQueues(snapshot)) {
    if (intent.ids.has(id)) continue;
    steps.push(intent.keep || usage.has(id) ? { action: 'restore', id, next } : { action: 'forget', id });
  }
  const spent = spentCopies(snapshot, steps).filter(({ id }) => !intent.ids.has(id));
  return { steps: [...steps, ...spent], retiring };
}
