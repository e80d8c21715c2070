import type { SyncStatus } from '../api/source-sync.js';
import { planRemovals, type RemovalLimits } from './removals.js';

export interface PruneInput extends Pick<SyncStatus, 'removals' | 'removalApproval'> {
  readonly uid: string;
  /** Bundles that exist and that the repository no longer has. */
  readonly obsolete: readonly string[];
  /** Bundles that it had before this commit and still has. New ones do not make a loss look smaller. */
  readonly kept: readonly string[];
  /** False while the repository is paused, or Bundles that may take over objects are not yet under way. */
  readonly mayRemove: boolean;
  readonly limits: RemovalLimits;
  readonly now: number;
}

export interface PrunePlan extends Pick<SyncStatus, 'removals' | 'removalApproval'> {
  readonly remove: readonly string[];
}

/** The removal guard for a repository's Bundles. An approval counts once, and only for exactly the set that is held. */
export function planPrune({
  uid,
  obsolete,
  kept,
  mayRemove,
  limits,
  now,
  removals,
  removalApproval,
}: PruneInput): PrunePlan {
  const planWith = (approved: readonly string[]) =>
    planRemovals({
      unwanted: obsolete,
      kept: new Set(kept),
      approved: new Set(approved),
      remembered: removals,
      lossOf: () => ({ losing: 0, of: 0 }),
      mayChange: () => mayRemove,
      limits: { ...limits, bundlePercent: limits.clusterPercent },
      now,
    });
  const asked = planWith([]);
  const held = asked.remember?.held ?? [];
  const isApproved =
    held.length > 0 && removalApproval?.uid === uid && removalApproval.bundles.toSorted().join() === held.join();
  const { remove, remember } = isApproved && mayRemove ? planWith(held) : asked;
  return {
    remove,
    // The shared plan words its reason for a Bundle's clusters.
    removals: remember && { ...remember, reason: undefined },
    removalApproval: isApproved && !mayRemove ? removalApproval : undefined,
  };
}
