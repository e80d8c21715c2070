/** Fleet's name for the Lease of a shard's controller, so that the two never run at once. The default shard's ID is empty. */
export function shardLeaseName(shard: string): string {
  return `fleet-controller-leader-election-shard${shard && `-${shard}`}`;
}

/** A shard's ID is a label value, and part of a Lease's name. */
export const SHARD_PATTERN = /^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$/;
