import type { Removals } from '../api/rollout.js';

export interface RemovalLimits {
  /** Fewer removals than this are never held. Zero turns the guard off. */
  readonly minimum: number;
  /** The share of its clusters that a Bundle may lose unasked. */
  readonly bundlePercent: number;
  /** The share of its Bundles that a cluster, or a repository, may lose unasked. */
  readonly clusterPercent: number;
  readonly windowMs: number;
}

export const DEFAULT_REMOVAL_LIMITS: RemovalLimits = {
  minimum: 3,
  bundlePercent: 25,
  clusterPercent: 50,
  windowMs: 600_000,
};

/** How many of a whole are going, counting those that went within the window in both numbers. */
export interface Loss {
  readonly losing: number;
  readonly of: number;
}

export function isTooMany({ losing, of }: Loss, minimum: number, percent: number): boolean {
  return minimum > 0 && losing >= minimum && losing * 100 > of * percent;
}

export interface RemovalInput {
  /** Clusters that have the Bundle and that it no longer targets. */
  readonly unwanted: readonly string[];
  /** Clusters that have the Bundle and keep it. */
  readonly kept: ReadonlySet<string>;
  readonly approved: ReadonlySet<string>;
  readonly remembered: Removals | undefined;
  /** What a cluster is losing, over all Bundles. */
  lossOf(cluster: string): Loss;
  /** False while a pause or a window keeps the cluster as it is. */
  mayChange(cluster: string): boolean;
  readonly limits: RemovalLimits;
  readonly now: number;
}

export interface RemovalPlan {
  readonly remove: readonly string[];
  /** To be stored before anything is removed. */
  readonly remember: Removals | undefined;
}

export function recentRemovals(remembered: Removals | undefined, { windowMs }: RemovalLimits, now: number) {
  return (remembered?.recent ?? []).filter(({ at }) => now - Date.parse(at) < windowMs);
}

/** Decides which removals go ahead. A held one stays held, however much time passes, until it is approved or undone. */
export function planRemovals(input: RemovalInput): RemovalPlan {
  const { unwanted, kept, approved, remembered, limits, now } = input;
  const asked = unwanted.filter((cluster) => !approved.has(cluster));
  const recent = recentRemovals(remembered, limits, now);
  const gone = new Set(recent.flatMap(({ clusters }) => clusters).filter((cluster) => !kept.has(cluster)));
  const losing = new Set([...asked, ...gone]).size;
  const loss = { losing, of: losing + kept.size };

  const bundleTrips = asked.length > 0 && isTooMany(loss, limits.minimum, limits.bundlePercent);
  const stripped = bundleTrips
    ? []
    : asked.filter((cluster) => isTooMany(input.lossOf(cluster), limits.minimum, limits.clusterPercent));
  const holding = new Set([
    ...(limits.minimum > 0 ? (remembered?.held ?? []) : []),
    ...(bundleTrips ? asked : stripped),
  ]);
  const held = asked.filter((cluster) => holding.has(cluster)).sort();

  const remove = unwanted.filter(
    (cluster) => (approved.has(cluster) || !holding.has(cluster)) && input.mayChange(cluster),
  );
  const unrecorded = remove.filter((cluster) => !approved.has(cluster) && !gone.has(cluster));
  const unchanged =
    held.length === remembered?.held?.length && held.every((cluster, index) => remembered.held?.[index] === cluster);
  const reason = unchanged
    ? remembered.reason
    : bundleTrips
      ? `the Bundle would leave ${loss.losing} of its ${loss.of} clusters`
      : stripped[0]
        ? describeStripped(stripped[0], input.lossOf(stripped[0]))
        : remembered?.reason;

  const remember: Removals = {
    ...(held.length > 0 && { held, reason }),
    // Old entries are dropped only beside a new one, since a fleet at rest makes no writes.
    recent:
      unrecorded.length > 0
        ? [...recent, { at: new Date(now).toISOString(), clusters: unrecorded }]
        : remembered?.recent,
  };
  return { remove, remember: remember.held || remember.recent ? remember : undefined };
}

function describeStripped(cluster: string, { losing, of }: Loss): string {
  return `cluster ${cluster} would lose ${losing} of its ${of} Bundles`;
}
