import type { Cluster } from '../../api/cluster.js';
import { keyOf } from '../../api/object.js';
import {
  CLUSTER_REGISTRATION,
  REGISTRATION_TOKEN,
  type ClusterRegistration,
  type RegistrationToken,
} from '../../api/registration.js';
import type { Informer } from '../../kube/informer.js';
import { boundCluster, handleOf } from '../../planning/agent/registration.js';
import type { Hub } from '../hub.js';
import { Locks } from '../locks.js';

/** Joins Clusters and requests: a workspace, and a client ID within it. */
export function clientKey({ metadata, spec }: Cluster | ClusterRegistration): string {
  return `${metadata.namespace}/${spec?.clientID ?? ''}`;
}

/** The hub's tokens and registration requests. It adds caches, so `hub.sync()` must follow. */
export class Registry {
  /** By Cluster: a credential is never issued and revoked at once. */
  readonly locks = new Locks();
  readonly tokens: Informer<RegistrationToken>;
  readonly requests: Informer<ClusterRegistration>;
  readonly requestsFrom: (clientKey: string) => ClusterRegistration[];
  readonly clustersOf: (clientKey: string) => Cluster[];
  private readonly byHandle: (key: string) => RegistrationToken[];
  private readonly byCluster: (key: string) => RegistrationToken[];
  private readonly granted: (key: string) => ClusterRegistration[];

  constructor(hub: Hub) {
    this.tokens = hub.watch(REGISTRATION_TOKEN);
    this.requests = hub.watch(CLUSTER_REGISTRATION);
    this.requestsFrom = this.requests.index(clientKey);
    this.clustersOf = hub.clusters.index((cluster) => (cluster.spec?.clientID ? clientKey(cluster) : undefined));
    this.byHandle = this.tokens.index((token) => `${token.metadata.namespace}/${handleOf(token)}`);
    this.byCluster = this.tokens.index((token) => `${token.metadata.namespace}/${boundCluster(token) ?? ''}`);
    this.granted = this.requests.index(({ metadata, status }) =>
      status?.granted && !metadata.deletionTimestamp ? `${metadata.namespace}/${status.clusterName}` : undefined,
    );
  }

  tokenCalled(workspace: string | undefined, handle: string | undefined): RegistrationToken | undefined {
    return this.byHandle(`${workspace}/${handle ?? ''}`)[0];
  }

  tokensFor({ metadata }: Cluster): RegistrationToken[] {
    return this.byCluster(keyOf(metadata));
  }

  /** Those left over from an earlier Cluster of the same name do not count. */
  grantsOf({ metadata }: Cluster): ClusterRegistration[] {
    return this.granted(keyOf(metadata)).filter(
      ({ metadata: { ownerReferences } }) => ownerReferences?.some(({ uid }) => uid === metadata.uid) ?? true,
    );
  }
}
