import type { BundleStatus } from '../../api/bundle.js';
import { findCondition } from '../../api/conditions.js';
import type { Note } from '../../kube/events.js';
import { BUNDLE_CONDITION } from './status.js';

/** States that someone should hear of, and whether each is a warning. */
const NOTABLE: Readonly<Record<string, boolean>> = {
  AwaitingApproval: false,
  AwaitingWindow: false,
  Paused: false,
  Soaking: false,
  Blocked: true,
  Halted: true,
  Invalid: true,
  RollingBack: true,
  RolledBack: true,
};

/** The Events that lie between two versions of a Bundle's status. */
export function transitions(before: BundleStatus = {}, after: BundleStatus = {}): Note[] {
  const notes: Note[] = [];
  const { rollout } = after;
  const earlier = before.rollout?.number === rollout?.number ? before.rollout : undefined;
  if (rollout && !earlier)
    notes.push({
      reason: 'RolloutStarted',
      message: `rollout ${rollout.number} of revision ${rollout.revision} started`,
    });
  for (const { partition, passedAt } of rollout?.gates ?? []) {
    const known = earlier?.gates?.some((gate) => gate.partition === partition && gate.passedAt);
    if (passedAt && !known)
      notes.push({ reason: 'PartitionPassed', message: `partition ${partition} passed in rollout ${rollout?.number}` });
  }
  if (rollout?.phase === 'Complete' && earlier?.phase !== 'Complete')
    notes.push({ reason: 'RolloutComplete', message: `rollout ${rollout.number} is complete` });

  const changed = (type: string) => {
    const [old, current] = [findCondition(before.conditions, type), findCondition(after.conditions, type)];
    return old?.reason !== current?.reason || old?.message !== current?.message ? current : undefined;
  };
  const { reason = '', message = '' } = changed(BUNDLE_CONDITION.progressing) ?? {};
  if (reason in NOTABLE) notes.push({ reason, message, warning: NOTABLE[reason] });
  const held = changed(BUNDLE_CONDITION.removalsHeld);
  if (held) notes.push({ reason: held.type, message: held.message ?? '', warning: true });
  return notes;
}
