/** What the rollout planner knows of one cluster that a Bundle targets. */
export interface Standing {
  /** Something has been promoted to it before. */
  readonly deployed: boolean;
  /** What was last promoted is what this rollout wants. */
  readonly current: boolean;
  /** What was last promoted is applied and ready, and the cluster is online. */
  readonly available: boolean;
  /** When it last became ready, if known. */
  readonly readySince?: number;
  readonly paused: boolean;
  readonly offline: boolean;
  readonly windowOpen: boolean;
  /** Why it cannot be promoted, whatever the gates say: a template error, say. */
  readonly blocked?: string;
  /** Another Bundle whose part of the same commit must reach the cluster first. */
  readonly awaits?: string;
}

/** Why a cluster that is behind was not promoted. */
export type Hold =
  | { readonly kind: 'paused' | 'window' | 'blocked' | 'unassigned' | 'noCreation' | 'halted' }
  | { readonly kind: 'sibling'; readonly bundle: string }
  | { readonly kind: 'budget'; readonly partition?: string; readonly budget: number }
  | { readonly kind: 'approval' | 'empty'; readonly partition: string }
  | { readonly kind: 'partition'; readonly partition: string; readonly ready: number; readonly needed: number }
  | { readonly kind: 'soak'; readonly partition: string; readonly until: number };

export const isDone = (target: Standing): boolean => target.current && target.available;

export const isUnavailable = (target: Standing): boolean => target.deployed && !target.available && !target.paused;

/** It has had its chance to become ready, and is not. */
export const isFailing = (target: Standing): boolean =>
  !target.paused && (target.blocked !== undefined || (target.current && !target.available && target.windowOpen));

export function countOf<T>(items: readonly T[], test: (item: T) => boolean): number {
  let count = 0;
  for (const item of items) if (test(item)) count++;
  return count;
}
