import type { Bundle } from '../../api/bundle.js';
import type { ClusterFacts } from '../../planning/cluster-facts.js';
import type { Revision } from '../../planning/revision.js';
import type { Sources } from './copies.js';
import type { Inputs } from './inputs.js';

export interface WriteFailure {
  readonly message: string;
  readonly promotion: boolean;
  readonly count: number;
  readonly retryAt: number;
}

/** What a worker remembers of one Bundle between passes. All of it can be read again from the hub. */
export class Dossier {
  /** The version of the Bundle that `inputs` or `failure` came from. */
  version?: string;
  inputs?: Inputs;
  failure?: unknown;
  /** A revision that the API server would not store. */
  refusal?: { readonly revision: string; readonly failure: Error };
  rollback?: Revision;
  /** The last version that agents can see in its BundleDeployments, as promoted or as staged. */
  announced?: string;
  sources: Sources = new Map();
  /** By the namespace of the BundleDeployment. */
  readonly writeFailures = new Map<string, WriteFailure>();
  /** For each cluster whose BundleDeployment needed no write, what that finding depended on. */
  settled = new WeakMap<ClusterFacts, string>();
  settledFor = '';

  constructor(readonly uid: string | undefined) {}

  isCurrent(bundle: Bundle): boolean {
    return this.version === versionOf(bundle);
  }

  /** Makes the next pass read and check everything again. */
  distrust(): void {
    this.version = undefined;
    this.refusal = undefined;
    this.settledFor = '';
  }
}

export function versionOf({ metadata }: Bundle): string {
  return `${metadata.generation} ${JSON.stringify(metadata.labels)}`;
}
