import { parseDuration } from '../../api/duration.js';
import { InputError } from '../../api/errors.js';
import type { RolloutStrategy } from '../../api/rollout-strategy.js';
import { joinedTo, type ClusterFacts } from '../cluster-facts.js';
import { compileMatcher } from '../targeting.js';

export interface Partition<T> {
  readonly name: string;
  /** It holds the next partition back until it passes. Automatic ones follow Fleet's looser rule. */
  readonly gates: boolean;
  readonly members: readonly T[];
  /** How many members may be unavailable at once. At least one. */
  readonly budget: number;
  /** How many members the author allowed to be left behind. Zero unless `maxUnavailable` was written. */
  readonly tolerance: number;
  readonly soakMs: number;
  readonly requireApproval: boolean;
}

/** A rollout strategy, worked out for one list of clusters. */
export interface Layout<T> {
  readonly partitions: readonly Partition<T>[];
  readonly unassigned: readonly T[];
  readonly budget: number;
  readonly maxUnavailablePartitions: number;
  readonly mayCreate: boolean;
  readonly deadlineMs?: number;
  readonly onFailure: 'Halt' | 'Rollback';
}

type Amount = number | string;

const AUTO_THRESHOLD = 200;
const AUTO_SIZE = '25%';
export const DEFAULT_DEADLINE_MS = 10 * 60_000;

/** Fleet's reading of a number or percentage of `count`, except that `"0"` and `"0%"` are zero. */
export function amountOf(count: number, amount: Amount, field: string): number {
  if (typeof amount === 'number') return Math.min(Math.max(amount, 0), count);
  const [, digits, percent] = /^(\d+(?:\.\d+)?)(%?)$/.exec(amount) ?? [];
  if (digits === undefined || (!percent && digits.includes('.'))) {
    throw new InputError(
      `rolloutStrategy.${field}: ${JSON.stringify(amount)} is neither a whole number nor a percentage such as "10%"`,
    );
  }
  const value = Number(digits);
  if (!percent || value === 0) return value;
  return Math.max(1, Math.min(Math.floor((count * value) / 100), count));
}

/** Checks a strategy once, and returns the function that lays clusters out by it. They must come in rollout order. */
export function compileStrategy(
  strategy: RolloutStrategy = {},
): <T extends { readonly facts: ClusterFacts }>(targets: readonly T[]) => Layout<T> {
  const { maxUnavailable, onFailure = 'Halt', progressDeadline } = strategy;
  const deadlineMs = progressDeadline
    ? parseDuration(progressDeadline, 'rolloutStrategy.progressDeadline')
    : onFailure === 'Rollback' && DEFAULT_DEADLINE_MS;
  const names = new Set<string>();
  const manual = (strategy.partitions ?? []).map((entry, index) => {
    const field = `partitions[${index}]`;
    const name = entry.name || field;
    if (names.has(name))
      throw new InputError(`rolloutStrategy.${field}: another partition is named "${name}"; rename one`);
    names.add(name);
    const soakMs = entry.soak ? parseDuration(entry.soak, `rolloutStrategy.${field}.soak`) : 0;
    const requireApproval = entry.requireApproval ?? false;
    const gates = !!entry.name || soakMs > 0 || requireApproval;
    return {
      entry,
      field,
      matches: compileMatcher(entry, `rolloutStrategy.${field}`),
      rules: { name, gates, soakMs, requireApproval },
    };
  });

  return <T extends { readonly facts: ClusterFacts }>(targets: readonly T[]): Layout<T> => {
    const sized = (members: readonly T[], amount: Amount | undefined, field: string) => {
      const written = amountOf(members.length, amount ?? '100%', field);
      return { members, budget: Math.max(1, written), tolerance: amount === undefined ? 0 : written };
    };
    const partitions: Partition<T>[] =
      manual.length > 0
        ? manual.map(({ entry, field, matches, rules }) => {
            const members = targets.filter(({ facts }) => matches(facts));
            // A broken group must not quietly empty a canary, or shift a cluster to a partition with no gate.
            for (const { facts } of targets) {
              const decisive = facts.brokenGroups?.find((group) => matches(joinedTo(facts, group)) !== matches(facts));
              if (decisive)
                throw new InputError(`rolloutStrategy.${field}: ClusterGroup ${decisive.name} has an invalid selector`);
            }
            const own = entry.maxUnavailable !== undefined;
            return {
              ...rules,
              ...sized(
                members,
                entry.maxUnavailable ?? maxUnavailable,
                own ? `${field}.maxUnavailable` : 'maxUnavailable',
              ),
            };
          })
        : slices(targets, strategy).map(({ name, members }) => ({
            ...{ name, gates: false, soakMs: 0, requireApproval: false },
            ...sized(members, maxUnavailable, 'maxUnavailable'),
          }));
    const assigned = new Set(manual.length > 0 ? partitions.flatMap(({ members }) => members) : []);
    return {
      partitions,
      unassigned: manual.length > 0 ? targets.filter((target) => !assigned.has(target)) : [],
      budget: sized(targets, maxUnavailable, 'maxUnavailable').budget,
      maxUnavailablePartitions: amountOf(
        partitions.length,
        strategy.maxUnavailablePartitions ?? 0,
        'maxUnavailablePartitions',
      ),
      mayCreate: strategy.maxNew !== 0,
      deadlineMs: deadlineMs || undefined,
      onFailure,
    };
  };
}

function slices<T>(targets: readonly T[], strategy: RolloutStrategy): { name: string; members: readonly T[] }[] {
  const { autoPartitionThreshold = AUTO_THRESHOLD, autoPartitionSize = AUTO_SIZE } = strategy;
  const size = amountOf(targets.length, autoPartitionSize, 'autoPartitionSize');
  if (autoPartitionThreshold <= 0 || targets.length < autoPartitionThreshold || size === 0)
    return [{ name: 'All', members: targets }];
  return Array.from({ length: Math.ceil(targets.length / size) }, (_, index) => {
    const members = targets.slice(index * size, (index + 1) * size);
    return { name: `Partition ${index * size} - ${index * size + members.length}`, members };
  });
}
