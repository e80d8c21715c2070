import type { BundleDeployment } from '../api/bundle-deployment.js';
import type { BundleResource } from '../api/bundle.js';
import type { ObjectRef } from '../api/object.js';
import type { KubeClient } from '../kube/client.js';

/** What the engine needs to know of the Cluster that a BundleDeployment is for. */
export interface Placement {
  /** The namespace on the cluster that holds the service accounts to deploy as. */
  readonly agentNamespace: string;
  /** The Cluster's `spec.agentNamespace`, which is part of each object's set ID. */
  readonly scope?: string;
  /** A label value that marks this Cluster's releases. The sweep touches no others, so a new Cluster needs a new one. */
  readonly identity: string;
}

/** The engine's view of the hub. An agent's narrow credential is enough for all of it. */
export interface Hub {
  /** Gets BundleDeployments, Contents, Secrets and ConfigMaps by name, and patches BundleDeployment status. */
  readonly client: KubeClient;
  /** Stands in for the Content, where there is no hub to hold it. */
  readonly resources?: readonly BundleResource[];
  /** From a synced cache that `client`'s writes enter at once. */
  deployment(ref: ObjectRef): BundleDeployment | undefined;
  deploymentsIn(namespace: string): readonly BundleDeployment[];
  /** Undefined once the Cluster is gone. */
  placementOf(deployment: BundleDeployment): Placement | undefined;
  /** Whether it belongs to this shard. An agent serves those of every shard, and leaves this out. */
  owns?(deployment: BundleDeployment): boolean;
  windowOpen(deployment: BundleDeployment): boolean;
  /** The name of a Bundle of the same repository with a change for this cluster that no BundleDeployment shows yet. */
  incoming?(deployment: BundleDeployment): string | undefined;
  /** Whether its Bundle still targets the cluster, though there may be no BundleDeployment just now. */
  isTargeted?(deployment: BundleDeployment): boolean;
  /** A live read, made before anything is uninstalled. A Cluster that is being deleted keeps its workloads. */
  clusterStands(deployment: BundleDeployment, signal: AbortSignal): Promise<boolean>;
}
