import type { Approval, HistoryEntry, RevisionRef, Rollout, RolloutStatus } from '../../api/rollout.js';

/** A Bundle's memory, once it has a rollout. */
export type Memory = RolloutStatus & { readonly rollout: Rollout };

export const HISTORY_LENGTH = 10;

export function memoryOf({ rollout, lastGood, history, approvals, removals }: RolloutStatus = {}): RolloutStatus {
  return { rollout, lastGood, history, approvals, removals };
}

export function revisionRef({ number, revision, content, commit }: RevisionRef): RevisionRef {
  return { number, revision, content, commit };
}

/** An approval covers one rollout of one Bundle. A removal approval covers the clusters that it names. */
export function approvalsFor({ approvals = [], rollout }: Memory): Approval[] {
  return approvals.filter(
    (approval) =>
      approval.bundleUID === rollout.bundleUID && (approval.kind === 'Removals' || approval.rollout === rollout.number),
  );
}

/**
 * Opens a new rollout when the revision has changed or someone asked for a retry, and takes up a request to roll back.
 * The number only rises, so going from A to B and back to A needs new approvals.
 */
export function openRollout(
  stored: RolloutStatus,
  bundleUID: string,
  wanted: Omit<RevisionRef, 'number'>,
  now: number,
): Memory {
  const { rollout } = stored;
  const start = (): Rollout => ({
    ...wanted,
    bundleUID,
    number: (rollout?.number ?? 0) + 1,
    phase: 'Progressing',
    startedAt: new Date(now).toISOString(),
  });
  // A status that was restored onto another object names revisions that are not there. Held removals stay held.
  if (rollout?.bundleUID !== bundleUID) return { ...memoryOf(), rollout: start(), removals: stored.removals };

  const approvals = approvalsFor({ ...stored, rollout });
  const request = approvals.findLast(({ kind }) => kind === 'Retry' || kind === 'Rollback');
  if (rollout.revision !== wanted.revision || request?.kind === 'Retry') {
    const history = [historyEntry(rollout, approvals), ...(stored.history ?? [])].slice(0, HISTORY_LENGTH);
    const carried = approvals.filter(({ kind }) => kind === 'Removals');
    return { ...stored, rollout: start(), history, approvals: carried.length > 0 ? carried : undefined };
  }
  if (request?.to && request.to.number !== rollout.rollbackTo?.number) {
    return { ...stored, ...rollingBack(rollout, request.to, `${request.by} asked for a rollback`) };
  }
  return { ...stored, rollout };
}

export function rollingBack(rollout: Rollout, to: RevisionRef, failure: string): Pick<Memory, 'rollout' | 'lastGood'> {
  const rollbackTo = revisionRef(to);
  return {
    rollout: { ...rollout, phase: 'RollingBack', rollbackTo, failure, progress: undefined },
    lastGood: rollbackTo,
  };
}

export function historyEntry(rollout: Rollout, approvals: readonly Approval[]): HistoryEntry {
  const approvedBy = approvals
    .filter(({ kind }) => kind !== 'Removals')
    .map(({ kind, partition, by, at }) => `${[kind, partition].filter(Boolean).join(' ')} by ${by} at ${at}`)
    .slice(-HISTORY_LENGTH);
  const { phase, startedAt } = rollout;
  return { ...revisionRef(rollout), phase, startedAt, approvedBy: approvedBy.length > 0 ? approvedBy : undefined };
}

/** The revisions that a rollback could ask for. */
export function revisionsInUse({ rollout, lastGood, history = [] }: RolloutStatus): string[] {
  return [rollout, rollout?.rollbackTo, lastGood, ...history].flatMap((entry) => entry?.revision ?? []);
}

/** How long `approve --now` lasts when no rollout is under way, as for a removal or a cluster that joined late. */
const URGENCY_MS = 10 * 60_000;

/** Whether someone has let this rollout ignore deployment windows. */
export function isUrgent({ rollout, approvals }: RolloutStatus, now: number): boolean {
  if (!rollout || !approvals) return false;
  const underWay = rollout.phase === 'Progressing' || rollout.phase === 'RollingBack';
  return approvalsFor({ rollout, approvals }).some(
    ({ kind, at }) => kind === 'Now' && (underWay || now < Date.parse(at) + URGENCY_MS),
  );
}
