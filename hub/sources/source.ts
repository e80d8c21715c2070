import type { Bundle } from '../../api/bundle.js';
import type { Secret } from '../../api/core.js';
import type { GitRepoStatus } from '../../api/git-repo.js';
import type { HelmOpStatus } from '../../api/helm-op.js';
import type { KubeObject } from '../../api/object.js';
import type { Question } from './poller.js';

/** A GitRepo or a HelmOp: an object that produces Bundles. */
export interface Source extends KubeObject {
  spec?: { paused?: boolean };
  status?: GitRepoStatus & HelmOpStatus;
}

/** A Bundle with its values inline, and a hash of all that it was built from. */
export interface Product {
  readonly bundle: Bundle;
  readonly inputs: string;
  readonly warnings: readonly string[];
}

export interface Build {
  /** Of every Bundle that the source now stands for. */
  readonly names: readonly string[];
  /** Only those that are not on the hub as they should be. */
  readonly changed: readonly Product[];
  readonly misses?: readonly string[];
  readonly warnings: readonly string[];
  /** What the status says was deployed. */
  readonly fields: Pick<NonNullable<Source['status']>, 'commit' | 'updateGeneration' | 'version'>;
}

export interface BuildContext {
  /** True if the Bundle on the hub was built from these inputs, and has not been edited since. */
  isCurrent(name: string, inputs: string): boolean;
  readonly signal: AbortSignal;
}

/** A source whose settings and Secrets are in order. */
export interface Accepted {
  /** How to learn the commit or version, or the one that is pinned. */
  readonly head: Question | string;
  /** Everything besides the head that the Bundles depend on. */
  readonly settings: unknown;
  /** A hash of the URL and credentials. It is never stored; when it changes, a failed build is tried again. */
  readonly access: string;
  build(head: string, context: BuildContext): Promise<Build>;
}

/** Reads a Secret beside the source, which is then woken when that Secret is created, changed or deleted. */
export type ReadSecret = (name: string) => Promise<Secret | undefined>;

/** Rejects with an `InputError` when the source, or a Secret that it names, must be edited first. */
export type Accept<T extends Source> = (source: T, readSecret: ReadSecret) => Promise<Accepted>;
