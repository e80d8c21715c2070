import type { BundleDeployment } from '../../api/bundle-deployment.js';
import type { Cluster } from '../../api/cluster.js';
import type { Secret } from '../../api/core.js';
import type { Log } from '../../api/log.js';
import type { KubeObject, ObjectRef } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import type { Informer } from '../../kube/informer.js';
import type { NamedObjects } from '../../kube/named-objects.js';
import type { Hub } from '../hub.js';
import type { ProbeTiming } from './link.js';

export interface Timing extends ProbeTiming {
  /** How long a deleted BundleDeployment waits for its uninstall. */
  readonly removalMs: number;
  /** Each cluster is swept for orphans once in every one to two of these, and soon after it begins to answer. */
  readonly sweepMs: number;
}

export const DEFAULT_TIMING: Timing = {
  intervalMs: 15_000,
  timeoutMs: 10_000,
  removalMs: 120_000,
  sweepMs: 15 * 60_000,
};

export interface DirectHostOptions extends Pick<Hub, 'incoming' | 'isTargeted'> {
  /** The hub's. */
  readonly client: KubeClient;
  /** Synced, and of every shard. */
  readonly deployments: Informer<BundleDeployment>;
  readonly clusters: Informer<Cluster>;
  readonly secrets: NamedObjects<Secret>;
  /** Whether a BundleDeployment or Cluster belongs to our shard. */
  readonly owns: (object: KubeObject) => boolean;
  readonly clusterOf: (deployment: BundleDeployment) => Cluster | undefined;
  readonly deploymentsOf: (bundle: ObjectRef) => readonly BundleDeployment[];
  readonly deploymentsIn: (clusterNamespace: string) => readonly BundleDeployment[];
  readonly windowOpen: (deployment: BundleDeployment) => boolean;
  readonly wake: (bundle: ObjectRef, reason: string) => void;
  readonly systemNamespace: string;
  readonly allowedExecCommands: readonly string[];
  readonly log: Log;
  readonly signal: AbortSignal;
  readonly timing?: Partial<Timing>;
}
