import { findCondition, outcomeCondition, setCondition, timestamp } from '../../api/conditions.js';
import { CONDITION } from '../../api/keys.js';
import { SCHEDULE, type Schedule, type ScheduleStatus } from '../../api/schedule.js';
import { recordEvent, type Note } from '../../kube/events.js';
import { updateStatus } from '../../kube/update.js';
import type { ScheduleOutlook } from '../../planning/schedule-status.js';
import type { Hub } from '../hub.js';

/** Writes the status if it differs, and leaves an Event for each transition that the write records. */
export async function publishStatus(
  hub: Hub,
  schedule: Schedule,
  outlook: ScheduleOutlook,
  signal: AbortSignal,
): Promise<void> {
  let notes: Note[] = [];
  const statusOf = ({ status }: Schedule): ScheduleStatus => {
    notes = transitions(status, outlook, schedule.spec?.effect === 'Deny');
    return {
      ...status,
      conditions: setCondition(status?.conditions, outcomeCondition(CONDITION.ready, outlook.problem)),
      observedGeneration: schedule.metadata.generation,
      active: outlook.active,
      nextStartTime: outlook.nextStartAt === undefined ? undefined : timestamp(outlook.nextStartAt),
      matchingClusters: outlook.clusters.length > 0 ? [...outlook.clusters] : undefined,
    };
  };
  if (!(await updateStatus(hub.client, SCHEDULE, schedule, statusOf, { signal }))) return;
  for (const note of notes) await recordEvent(hub.client, SCHEDULE, schedule, note);
}

function transitions(before: ScheduleStatus | undefined, outlook: ScheduleOutlook, deny: boolean): Note[] {
  const notes: Note[] = [];
  const wasInvalid = findCondition(before?.conditions, CONDITION.ready)?.status === 'False';
  if (outlook.problem && !wasInvalid) notes.push({ reason: 'Invalid', message: outlook.problem, warning: true });
  if (!outlook.problem && wasInvalid) notes.push({ reason: 'Valid', message: 'The Schedule is valid again' });
  if (outlook.active !== (before?.active ?? false)) {
    const [opened, closed] = deny ? ['FreezeStarted', 'FreezeEnded'] : ['WindowOpened', 'WindowClosed'];
    notes.push({ reason: outlook.active ? opened : closed, message: describe(outlook, deny) });
  }
  return notes;
}

export function describe({ active, clusters, nextStartAt }: ScheduleOutlook, deny: boolean): string {
  const state = deny
    ? `The freeze is ${active ? 'in force' : 'not in force'}`
    : `The window is ${active ? 'open' : 'closed'}`;
  const next = nextStartAt === undefined ? '' : ` The next one starts at ${timestamp(nextStartAt)}.`;
  return `${state}. The Schedule covers ${clusters.length} cluster${clusters.length === 1 ? '' : 's'}.${next}`;
}
