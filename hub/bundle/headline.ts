import type { Summary } from '../../api/status.js';
import { describeHold, commandFor, remedyFor, someOf } from '../../planning/rollout/wording.js';
import { worstState } from '../../planning/summary.js';
import type { Outlook, Planned } from './outlook.js';

/** The one thing to know about a Bundle. `state` is its search attribute, and the reason of its `Progressing` condition. */
export interface Headline {
  readonly state: string;
  readonly message?: string;
  /** It moves on without anyone's help. */
  readonly moving?: boolean;
}

export function headlineOf(outlook: Outlook, summary: Summary): Headline {
  if (outlook.kind === 'planned') return plannedHeadline(outlook, summary);
  if (outlook.kind === 'troubled') return { state: outlook.invalid ? 'Invalid' : 'Retrying', message: outlook.problem };
  const closed = outlook.shutOut > 0 ? `; ${outlook.shutOut} are outside their deployment window` : '';
  return { state: 'Deleting', message: `still on ${outlook.leaving.length} clusters${closed}`, moving: true };
}

export function heldRemovalsMessage({ bundle, memory }: Planned): string | undefined {
  const { held, reason } = memory.removals ?? {};
  return (
    held &&
    `${reason}, so it stays on ${someOf(held)}; undo the edit, or run: ${commandFor('approve', bundle.metadata, '--removals')}`
  );
}

function plannedHeadline(outlook: Planned, summary: Summary): Headline {
  const { bundle, plan, memory, targets } = outlook;
  const { phase, failure, rollbackTo } = memory.rollout;
  const retry = `to try it again, run: ${commandFor('resume', bundle.metadata)}`;
  if (bundle.spec?.paused)
    return { state: 'Paused', message: `to go on, run: ${commandFor('resume', bundle.metadata)}` };
  if (phase === 'Halted') return { state: phase, message: `${failure}; ${retry}` };
  if (rollbackTo) {
    const moving = phase === 'RollingBack';
    return {
      state: phase,
      message: `${failure}, so the clusters ${moving ? 'return to' : 'are on'} rollout ${rollbackTo.number}; ${retry}`,
      moving,
    };
  }

  const { barrier } = plan;
  const holds = [...plan.holds.values()];
  const atGate = barrier && holds.includes(barrier) ? barrier : undefined;
  if (atGate?.kind === 'approval' || atGate?.kind === 'empty') {
    const message = `${describeHold(atGate)}; run: ${remedyFor(atGate, bundle.metadata)}`;
    return { state: atGate.kind === 'approval' ? 'AwaitingApproval' : 'Blocked', message };
  }
  const held = heldRemovalsMessage(outlook);
  if (held) return { state: 'RemovalsHeld', message: held };
  if (summary.errApplied)
    return { state: 'Failing', message: atGate && describeHold(atGate), moving: phase === 'Progressing' };
  if (barrier?.kind === 'soak' && (atGate || phase === 'Progressing'))
    return { state: 'Soaking', message: describeHold(barrier), moving: true };
  if (targets.length === 0) return { state: 'NoClusters', message: 'no cluster matches its targets' };

  const worst = worstState(summary);
  if (!worst) return { state: 'Ready' };
  const behind = targets.filter(({ current, available }) => !current || !available);
  const names = someOf(behind.map(({ facts }) => facts.name));
  const waiting = behind.filter((target) => plan.holds.get(target) !== barrier || !barrier);
  if (waiting.length > 0 && waiting.every(({ offline }) => offline))
    return { state: 'Offline', message: `waiting for ${names}` };
  if (waiting.length > 0 && waiting.every(({ windowOpen, current }) => !windowOpen && !current)) {
    return { state: 'AwaitingWindow', message: waiting[0]?.window.reason, moving: true };
  }
  const stuck =
    holds.length > 0 &&
    holds.length === behind.length &&
    holds.every(({ kind }) => ['unassigned', 'noCreation', 'paused'].includes(kind));
  if (stuck && holds[0]) return { state: 'Blocked', message: `${names}: ${describeHold(holds[0])}` };
  if (behind.length > 0 && (phase === 'Progressing' || summary.waitApplied || summary.pending)) {
    return { state: 'Progressing', message: atGate && describeHold(atGate), moving: true };
  }
  return { state: behind.length > 0 ? 'NotReady' : 'Modified' };
}
