import { messageOf } from '../api/errors.js';
import { FINALIZER } from '../api/keys.js';
import { SCHEDULE } from '../api/schedule.js';
import { resyncMsOf } from '../hub/bundle/inputs.js';
import type { Hub } from '../hub/hub.js';
import { Locks } from '../hub/locks.js';
import { syncFlags } from '../hub/schedules/flags.js';
import { describe, publishStatus } from '../hub/schedules/status.js';
import { setFinalizer } from '../kube/update.js';
import { scheduleOutlook } from '../planning/schedule-status.js';
import type { Pass, PassRequest } from './contract.js';
import { attempt } from './attempt.js';

export type ScheduleActivities = ReturnType<typeof createScheduleActivities>;

/** A Schedule's pass only reports. Bundles work out their own windows, so they are gated even when it is late. */
export function createScheduleActivities(hub: Hub) {
  // The Schedules of a workspace write the same Clusters, so they take turns.
  const workspaces = new Locks();

  async function reconcile(request: PassRequest, signal: AbortSignal): Promise<Pass> {
    const { namespace } = request;
    const cached = hub.subject(hub.schedules, request);
    if (!cached && hub.schedules.get(request)) return { gone: true };
    if (!cached || cached.metadata.deletionTimestamp) {
      if (!(await syncFlags(hub, namespace, signal))) {
        return { state: 'Deleting', details: "Clearing the Clusters' flags.", resyncMs: 0, wakeAt: Date.now() };
      }
      if (cached) await setFinalizer(hub.client, SCHEDULE, cached, FINALIZER.schedule, false, signal);
      return { gone: true };
    }

    const schedule = await setFinalizer(hub.client, SCHEDULE, cached, FINALIZER.schedule, true, signal);
    if (!schedule) return { gone: true };
    const candidates = hub.members.in(namespace).map(({ facts }) => facts);
    let outlook = scheduleOutlook(schedule, candidates, Date.now());
    let resyncMs = resyncMsOf(undefined);
    try {
      resyncMs = resyncMsOf(schedule.spec?.resyncPeriod);
    } catch (error) {
      outlook = { ...outlook, problem: outlook.problem ?? messageOf(error) };
    }
    await publishStatus(hub, schedule, outlook, signal);
    const done = await syncFlags(hub, namespace, signal);
    return {
      state: outlook.problem ? 'Invalid' : outlook.active ? 'Active' : 'Inactive',
      details: outlook.problem ?? describe(outlook, schedule.spec?.effect === 'Deny'),
      resyncMs,
      wakeAt: done ? outlook.changesAt : Date.now(),
    };
  }

  return {
    reconcileSchedule: attempt((request: PassRequest, signal) =>
      workspaces.with(request.namespace, () => reconcile(request, signal)),
    ),
  };
}
