import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { Bundle } from '../../api/bundle.js';
import type { ClusterFacts } from '../../planning/cluster-facts.js';
import type { Desired, Revision } from '../../planning/revision.js';
import type { Memory } from '../../planning/rollout/lifecycle.js';
import type { Layout } from '../../planning/rollout/partitions.js';
import type { RolloutPlan } from '../../planning/rollout/plan.js';
import type { Standing } from '../../planning/rollout/target.js';
import type { Member } from '../members.js';
import type { Sources } from './copies.js';
import type { Inputs } from './inputs.js';
import type { WindowState } from '../../planning/windows.js';

/** One cluster that a Bundle targets. */
export interface Target extends Standing {
  readonly member: Member;
  readonly facts: ClusterFacts;
  readonly deployment: BundleDeployment | undefined;
  readonly desired: Desired | undefined;
  readonly window: WindowState;
  /** Why its BundleDeployment could not be written, while we wait to try again. */
  readonly writeError?: string;
  /** It is blocked by something that needs no one's attention, such as a namespace that is being created. */
  readonly settling?: boolean;
}

/** A BundleDeployment to write, and what must be written beside it. */
export interface Change {
  readonly target: Target;
  readonly wanted: BundleDeployment;
  readonly promote: boolean;
  /** Its options Secret is missing or does not match. */
  readonly repairValues: boolean;
  /** The hash of its `downstreamResources`, if they need copying. */
  readonly copies?: string;
}

/** The BundleDeployments that a Bundle no longer wants. */
export interface Departures {
  readonly remove: readonly BundleDeployment[];
  /** Deleted already, with nothing left for us to uninstall, so only the finalizer remains. */
  readonly release: readonly BundleDeployment[];
  /** All of them, including those that wait for an approval, a window or an uninstall. */
  readonly leaving: readonly BundleDeployment[];
}

interface Common extends Departures {
  readonly bundle: Bundle;
  /** When the outlook changes with no event. */
  readonly wakeAt?: number;
  /** How many clusters have work that a closed window keeps out. */
  readonly shutOut: number;
  /** Those that no change rewrites, and that still name the shard that the Bundle has left. */
  readonly adopt: readonly BundleDeployment[];
}

export interface Planned extends Common {
  readonly kind: 'planned';
  readonly inputs: Inputs;
  /** What the clusters are being brought to: the Bundle's own revision, or the one that it rolls back to. */
  readonly revision: Revision;
  readonly sources: Sources;
  readonly targets: readonly Target[];
  readonly layout: Layout<Target>;
  readonly plan: RolloutPlan<Target>;
  readonly memory: Memory;
  readonly changes: readonly Change[];
}

/** Nothing can be planned, so what is deployed stays. */
export interface Troubled extends Common {
  readonly kind: 'troubled';
  readonly problem: string;
  /** It needs an edit, as opposed to another try. */
  readonly invalid: boolean;
}

export interface Deleting extends Common {
  readonly kind: 'deleting';
}

/** What a pass would do for one Bundle now, and why. Status, the router and `explain` read the same one. */
export type Outlook = Planned | Troubled | Deleting;

export function earliest(...times: (number | undefined)[]): number | undefined {
  const soonest = times.reduce<number>((least, time) => Math.min(least, time ?? Infinity), Infinity);
  return soonest === Infinity ? undefined : soonest;
}
