import type { RemovalLimits } from '../planning/removals.js';

/** What the flags of `fairlead worker` decide. */
export interface Settings {
  /** Empty for the default shard. */
  readonly shard: string;
  readonly systemNamespace: string;
  readonly leaseSeconds: number;
  /** Commands that a cluster's kubeconfig may run. */
  readonly allowExec: readonly string[];
  /** Holds the embedded Temporal's database and the git cache. */
  readonly dataDir: string;
  /** The address on which any port that was asked for listens. */
  readonly bindAddress: string;
  readonly webhookPort?: number;
  readonly metricsPort?: number;
  /** Adds a series for each BundleDeployment. */
  readonly deploymentMetrics?: boolean;
  readonly cachedWorkflows: number;
  readonly removalLimits: RemovalLimits;
}
