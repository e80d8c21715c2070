import type { Gate, Rollout } from '../../api/rollout.js';
import { awaitsApproval, judgeGate, type GateContext } from './gates.js';
import type { Layout, Partition } from './partitions.js';
import { countOf, isDone, isUnavailable, type Hold, type Standing } from './target.js';

/** Who moves now, and why the others do not. */
export interface Wave<T> {
  /** In rollout order. */
  readonly promote: readonly T[];
  /** Has every cluster that is behind and is not promoted. */
  readonly holds: ReadonlyMap<T, Hold>;
  readonly gates: Gate[] | undefined;
  /** The gate at which the rollout stands. */
  readonly barrier?: Hold;
  /** Counted after the promotions. */
  readonly unavailable: number;
  readonly unavailablePartitions: number;
}

/** Picks the clusters to promote, partition by partition, within the budgets and up to the first closed gate. */
export function planWave<T extends Standing>(
  targets: readonly T[],
  layout: Layout<T>,
  rollout: Rollout,
  context: GateContext,
): Wave<T> {
  const promoted = new Set<T>();
  const holds = new Map<T, Hold>();
  const gates: Gate[] = [];
  // A return to a revision that already passed its gates does not wait at them again.
  const gated = !rollout.rollbackTo;
  let barrier: Hold | undefined = rollout.phase === 'Halted' ? { kind: 'halted' } : undefined;
  let unavailable = countOf(targets, isUnavailable);
  let unavailablePartitions = 0;

  function promoteWithin(partition: Partition<T>): void {
    let down = countOf(partition.members, (target) => isUnavailable(target) || promoted.has(target));
    for (const target of partition.members) {
      if (target.current || promoted.has(target)) continue;
      // A cluster that is already down costs nothing to update, and the update may be its fix.
      const free = isUnavailable(target);
      const hold: Hold | undefined =
        ownHold(target, layout) ??
        barrier ??
        (!target.windowOpen
          ? { kind: 'window' }
          : !free && down >= partition.budget
            ? { kind: 'budget', partition: partition.name, budget: partition.budget }
            : !free && unavailable >= layout.budget
              ? { kind: 'budget', budget: layout.budget }
              : undefined) ??
        (target.awaits ? { kind: 'sibling', bundle: target.awaits } : undefined);
      if (hold) {
        if (!holds.has(target)) holds.set(target, hold);
        continue;
      }
      holds.delete(target);
      promoted.add(target);
      if (!free) [down, unavailable] = [down + 1, unavailable + 1];
    }
  }

  for (const [index, partition] of layout.partitions.entries()) {
    const { name, members } = partition;
    if (gated && !barrier && awaitsApproval(partition, context)) barrier = { kind: 'approval', partition: name };
    promoteWithin(partition);
    const kept = rollout.gates?.find((gate) => gate.partition === name);
    if (barrier || !gated) {
      // A soak is not timed from behind a closed gate, but one that was served stays served.
      if (kept?.passedAt) gates.push(kept);
    } else if (partition.gates) {
      const next = layout.partitions[index + 1];
      const verdict = judgeGate(partition, kept, !next || !awaitsApproval(next, context), context);
      if (verdict.gate) gates.push(verdict.gate);
      barrier = verdict.hold;
      if (barrier) unavailablePartitions++;
    } else {
      const behind = countOf(members, (target) => !target.paused && !isDone(target));
      if (behind > partition.budget && ++unavailablePartitions > layout.maxUnavailablePartitions) {
        const ready = countOf(members, isDone);
        barrier = { kind: 'partition', partition: name, ready, needed: ready + behind - partition.budget };
      }
    }
  }
  for (const target of layout.unassigned) if (!target.current) holds.set(target, { kind: 'unassigned' });
  return {
    promote: [...promoted],
    holds,
    gates: gates.length > 0 ? gates : undefined,
    barrier,
    unavailable,
    unavailablePartitions,
  };
}

function ownHold(target: Standing, { mayCreate }: Layout<unknown>): Hold | undefined {
  if (target.blocked !== undefined) return { kind: 'blocked' };
  if (target.paused) return { kind: 'paused' };
  return !target.deployed && !mayCreate ? { kind: 'noCreation' } : undefined;
}
