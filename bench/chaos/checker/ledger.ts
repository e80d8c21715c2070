import type { BundleDeployment } from '../../../api/bundle-deployment.js';
import type { BundleResource } from '../../../api/bundle.js';
import type { Change } from '../history.js';
import { RecentWishes } from './wishes.js';

export type Invariant =
  'deletion' | 'budget' | 'gate' | 'window' | 'pause' | 'order' | 'honesty' | 'secret' | 'end state' | 'process';

export interface Violation {
  readonly invariant: Invariant;
  readonly detail: string;
}

/** One version of a Bundle, as read from its files. */
export interface Revision {
  readonly number: number;
  readonly flawed: boolean;
  /** `RESOURCE/NAME` of each object. */
  readonly objects: readonly string[];
}

export const UNINSTALLED: Revision = { number: 0, flawed: false, objects: [] };

/** What has happened to one Bundle on one cluster. */
export interface Placement {
  readonly bundle: string;
  readonly cluster: string;
  deployment?: BundleDeployment;
  promoted?: Revision;
  /** What the cluster was told to run and may still be acting on, oldest first. */
  orders: Revision[];
  /** It has not been reported ready since its last promotion. */
  inFlight: boolean;
  /** Its Cluster was deleted, which leaves the workloads to themselves. */
  abandoned: boolean;
  /** The earliest time at which it can have been ready on each revision. */
  readonly readyAt: Map<number, number>;
}

export const versionIn = (text = ''): number | undefined => Number(/version~(\d+)~/.exec(text)?.[1]) || undefined;

export function revisionOf(files: readonly BundleResource[] = []): Revision {
  const text = files.map(({ content }) => content).join();
  const objects = files.flatMap(({ name = '' }) => /(\w+)\.([\w-]+)\.yaml$/.exec(name)?.slice(1).join('/') ?? []);
  return { number: versionIn(text) ?? 0, flawed: text.includes('~flawed'), objects };
}

function entry<V>(map: Map<string, V>, key: string, fresh: () => V): V {
  if (!map.has(key)) map.set(key, fresh());
  return map.get(key) as V;
}

/** What the checker remembers of the history so far. */
export class Ledger {
  readonly wishes: RecentWishes;
  readonly violations: Violation[] = [];
  /** How many acts of each kind were judged. */
  readonly judged = { promotions: 0, removals: 0, writes: 0, deletions: 0 };
  /** By the name of their Content. */
  readonly revisions = new Map<string, Revision>();
  /** The write that brought each revision to the hub. */
  readonly edits = new Map<number, Change>();
  /** `REVISION/PARTITION`. */
  readonly approvals = new Set<string>();
  readonly placements = new Map<string, Placement>();
  /** Clusters that were deleted at some time. */
  readonly deletedClusters = new Set<string>();
  private readonly stored = new Map<string, Map<string, string>>();

  constructor(
    graceMs: number,
    private readonly onViolation: (violation: Violation) => void,
  ) {
    this.wishes = new RecentWishes(graceMs);
  }

  fail(invariant: Invariant, detail: string): void {
    this.violations.push({ invariant, detail });
    this.onViolation({ invariant, detail });
  }

  placement(bundle: string, cluster: string): Placement {
    const fresh = () => ({ bundle, cluster, orders: [], inFlight: false, abandoned: false, readyAt: new Map() });
    return entry(this.placements, `${bundle}/${cluster}`, fresh);
  }

  /** What a cluster holds of the Bundles and policies, by `RESOURCE/NAME`. */
  objectsOn(cluster: string): Map<string, string> {
    return entry(this.stored, cluster, () => new Map<string, string>());
  }

  /** The revision in a deployment ID, or in the name of a Content. */
  revisionNamed(id = ''): Revision | undefined {
    return this.revisions.get(id.split(':')[0] ?? '');
  }
}
