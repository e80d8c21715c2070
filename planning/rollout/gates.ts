import type { Approval, Gate } from '../../api/rollout.js';
import type { Partition } from './partitions.js';
import { countOf, isDone, type Hold, type Standing } from './target.js';

export interface GateContext {
  readonly now: number;
  /** Those that belong to this rollout. */
  readonly approvals: readonly Approval[];
  /** Once a rollout is complete, a gate that passed stays open whatever becomes of its clusters. */
  readonly complete: boolean;
}

export interface Verdict {
  /** What holds the later partitions back. */
  readonly hold?: Hold;
  /** What to remember of the gate. */
  readonly gate?: Gate;
}

export function isGranted({ approvals }: GateContext, kind: 'Partition' | 'Skip', partition: string): boolean {
  return approvals.some((approval) => approval.kind === kind && approval.partition === partition);
}

export function awaitsApproval({ name, requireApproval }: Partition<unknown>, context: GateContext): boolean {
  return requireApproval && !isGranted(context, 'Partition', name) && !isGranted(context, 'Skip', name);
}

/** How many of the clusters that count may be left behind: as many as the author allowed, but never all. */
export function toleranceOf(partition: Partition<Standing>): number {
  return Math.max(0, Math.min(partition.tolerance, countOf(partition.members, (target) => !target.paused) - 1));
}

/**
 * Whether a gating partition lets the next one start. While that one still `awaitsApproval`, nothing is recorded as
 * passed, so ill health in the meantime restarts the soak.
 */
export function judgeGate(
  partition: Partition<Standing>,
  kept: Gate | undefined,
  nextMayStart: boolean,
  context: GateContext,
): Verdict {
  const { name, soakMs, requireApproval } = partition;
  const { now } = context;
  if (isGranted(context, 'Skip', name) || (kept?.passedAt && context.complete)) return { gate: kept };

  const counted = partition.members.filter((target) => !target.paused);
  const passed = kept?.passedAt ? kept : undefined;
  if (counted.length === 0) {
    const proven = passed ?? (soakMs === 0 && !requireApproval);
    return proven ? { gate: passed } : { hold: { kind: 'empty', partition: name } };
  }
  const needed = counted.length - toleranceOf(partition);
  const ready = countOf(counted, isDone);
  if (ready < needed) return { hold: { kind: 'partition', partition: name, ready, needed }, gate: passed };
  if (passed) return { gate: passed };

  const gate: Gate = { partition: name };
  if (soakMs > 0) {
    let start = kept?.soakStartedAt ? Date.parse(kept.soakStartedAt) : now;
    // A cluster that became ready after the soak began was ill meanwhile, even if no pass was there to see it.
    const steady = (target: Standing) =>
      isDone(target) && !(start < (target.readySince ?? 0) && (target.readySince ?? 0) <= now);
    if (countOf(counted, steady) < needed) start = now;
    gate.soakStartedAt = new Date(start).toISOString();
    if (now < start + soakMs) return { hold: { kind: 'soak', partition: name, until: start + soakMs }, gate };
  }
  if (nextMayStart) gate.passedAt = new Date(now).toISOString();
  return { gate: (gate.passedAt ?? gate.soakStartedAt) ? gate : undefined };
}
