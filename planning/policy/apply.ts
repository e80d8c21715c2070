import { POLICY_KEY, type ClusterState } from '../../api/cluster-policy.js';
import { findCondition } from '../../api/conditions.js';
import type { QueueObject } from '../../api/kueue.js';
import type { Intent } from './intent.js';
import { differs, ownerHashOf, revised } from './revise.js';
import { copyOf, flavorsOf, idOf, idOfObject, spentCopies, type Snapshot, type Step } from './snapshot.js';

export interface Problem {
  readonly state: ClusterState;
  readonly message: string;
}

export interface ApplyPlan {
  /** What can be done now, in any order. Once it is done, planning again gives what depended on it. */
  readonly steps: Step[];
  readonly problems: Problem[];
}

/** Why a LocalQueue should not be pointed at this ClusterQueue yet. Its jobs would stall, or be evicted by a drain. */
function whyInactive({ metadata, spec, status }: QueueObject): string | undefined {
  if ((spec?.stopPolicy ?? 'None') !== 'None') return `its stopPolicy is ${spec?.stopPolicy}`;
  const active = findCondition(status?.conditions, 'Active');
  if (!active || (active.observedGeneration ?? Infinity) < (metadata.generation ?? 0))
    return 'Kueue has not reported on it yet';
  return active.status === 'True' ? undefined : (active.message ?? active.reason ?? 'it is not active');
}

function conflictWith(live: QueueObject, { owner, adopt }: Intent): string | undefined {
  const hash = ownerHashOf(live);
  if (hash === owner.hash || (hash === undefined && adopt)) return undefined;
  return hash === undefined
    ? "exists and is not this policy's; choose another name, or set spec.kueue.adopt to IfUnowned"
    : `belongs to ClusterPolicy ${live.metadata.annotations?.[POLICY_KEY.ownerName] ?? hash}; choose another name`;
}

/** Plans the wanted objects. One that depends on an object not yet in place is left for a later plan. */
export function planApply(intent: Intent, wantedObjects: readonly QueueObject[], snapshot: Snapshot): ApplyPlan {
  const { objects, saved, closedNamespaces } = snapshot;
  const steps: Step[] = [];
  const problems: Problem[] = [];
  const report = (state: ClusterState, message: string) => void problems.push({ state, message });

  const inPlace = (kind: QueueObject['kind'], name = '') => {
    const live = objects.get(idOf(kind, { name }));
    return live && ownerHashOf(live) === intent.owner.hash && !live.metadata.deletionTimestamp ? live : undefined;
  };
  /** A ClusterQueue that names a missing flavor stops admitting altogether. */
  const flavorsInPlace = (wanted: QueueObject, live?: QueueObject) =>
    flavorsOf(wanted).every(
      (name) =>
        inPlace('ResourceFlavor', name) ??
        (objects.has(idOf('ResourceFlavor', { name })) && flavorsOf(live).includes(name)),
    );

  function planMissing(id: string, wanted: QueueObject): Step | undefined {
    const { namespace } = wanted.metadata;
    if (namespace && closedNamespaces.has(namespace))
      return report('Error', `${id}: namespace ${namespace} does not exist or is being deleted; create it`);
    const target = inPlace('ClusterQueue', wanted.spec?.clusterQueue);
    const copy = saved.get(id);
    // It may have running jobs, so it goes back to where it was unless its new ClusterQueue is fit for them.
    if (copy) {
      const next = target && !whyInactive(target) ? revised(copy, wanted, intent.owner) : copy;
      return { action: 'restore', id, next };
    }
    if (namespace ? !target : !flavorsInPlace(wanted)) return undefined;
    return { action: 'create', id, next: revised(wanted, wanted, intent.owner) };
  }

  function planLive(id: string, wanted: QueueObject, live: QueueObject): Step | undefined {
    const conflict = conflictWith(live, intent);
    if (conflict) return report('Conflict', `${id} ${conflict}`);
    if (live.metadata.deletionTimestamp)
      return report('Waiting', `${id} is being deleted, and is created again once nothing holds it`);
    const destination = wanted.spec?.clusterQueue;
    if (destination !== live.spec?.clusterQueue) {
      const target = inPlace('ClusterQueue', destination);
      const why = target && whyInactive(target);
      if (why) report('Waiting', `${id} moves to ClusterQueue ${destination} once that is active: ${why}`);
      if (!target || why) return undefined;
      return { action: 'move', id, live, next: revised(copyOf(live), wanted, intent.owner) };
    }
    const next = revised(live, wanted, intent.owner);
    if (!differs(live, next) || !flavorsInPlace(wanted, live)) return undefined;
    return { action: ownerHashOf(live) ? 'update' : 'adopt', id, live, next };
  }

  for (const wanted of wantedObjects) {
    const id = idOfObject(wanted);
    const live = objects.get(id);
    const step = live ? planLive(id, wanted, live) : planMissing(id, wanted);
    if (step) steps.push(step);
  }
  return { steps: [...steps, ...spentCopies(snapshot, steps)], problems };
}
