export const FLEET_PREFIX = 'fleet.cattle.io/';
export const FAIRLEAD_PREFIX = 'fairlead.dev/';
export const RANCHER_PREFIX = 'management.cattle.io/';

export const FLEET_API_VERSION = 'fleet.cattle.io/v1alpha1';
export const FAIRLEAD_API_VERSION = 'fairlead.dev/v1alpha1';

export const LABEL = {
  agent: 'fleet.cattle.io/agent',
  bundleDeployment: 'fleet.cattle.io/bundledeployment',
  bundleName: 'fleet.cattle.io/bundle-name',
  bundleNamespace: 'fleet.cattle.io/bundle-namespace',
  cluster: 'fleet.cattle.io/cluster',
  /** Set on a Cluster whose namespace and agent some other controller provides. */
  clusterManagement: 'fleet.cattle.io/cluster-management',
  /** Holds the namespace of the Cluster object, not the one where its BundleDeployments live. */
  clusterNamespace: 'fleet.cattle.io/cluster-namespace',
  commit: 'fleet.cattle.io/commit',
  contentName: 'fleet.cattle.io/content-name',
  createdByAgentPod: 'fleet.cattle.io/created-by-agent-pod',
  displayName: 'management.cattle.io/cluster-display-name',
  helmOpName: 'fleet.cattle.io/fleet-helm-name',
  internalSecret: 'fleet.cattle.io/bundle-internal-secret',
  managed: 'fleet.cattle.io/managed',
  nonManagedAgent: 'fleet.cattle.io/non-managed-agent',
  registrationToken: 'fleet.cattle.io/registration-token',
  repoName: 'fleet.cattle.io/repo-name',
  setHash: 'objectset.rio.cattle.io/hash',
  shard: 'fleet.cattle.io/shard-ref',
} as const;

export const ANNOTATION = {
  /** On a Cluster: an agent may hold a credential for it. */
  agentCredential: 'fairlead.dev/agent-credential',
  agentNamespace: 'fleet.cattle.io/agent-namespace',
  bundleId: 'fleet.cattle.io/bundle-id',
  cluster: 'fleet.cattle.io/cluster',
  clusterNamespace: 'fleet.cattle.io/cluster-namespace',
  clusterRegistration: 'fleet.cattle.io/cluster-registration',
  clusterRegistrationNamespace: 'fleet.cattle.io/cluster-registration-namespace',
  commit: 'fleet.cattle.io/commit',
  /** On a Cluster: the delivery mode that was chosen while `spec.delivery` was unset. */
  delivery: 'fairlead.dev/delivery',
  keepResources: 'fleet.cattle.io/keep-resources',
  /** On a Bundle: who ran `fairlead pause`. No commit or apply lifts such a pause. */
  pausedBy: 'fairlead.dev/paused-by',
  /** On a BundleDeployment: the Bundle revision that it was last promoted to. */
  revision: 'fairlead.dev/revision',
  /** On a BundleDeployment and its release record: when the rollout that last promoted it began. It never falls. */
  rolloutStarted: 'fairlead.dev/rollout-started',
  /** On a Bundle: its commit changes this other Bundle too, and is not yet written in full. */
  writtenWith: 'fairlead.dev/written-with',
  serviceAccount: 'fleet.cattle.io/service-account',
  setId: 'objectset.rio.cattle.io/id',
} as const;

export const FINALIZER = {
  bundle: 'fleet.cattle.io/bundle-finalizer',
  bundleDeployment: 'fleet.cattle.io/bundle-deployment-finalizer',
  cluster: 'fleet.cattle.io/cluster-finalizer',
  gitRepo: 'fleet.cattle.io/gitrepo-finalizer',
  helmOp: 'fleet.cattle.io/helmop-finalizer',
  schedule: 'fleet.cattle.io/schedule-finalizer',
} as const;

export const SECRET_TYPE = {
  agentCredential: 'fleet.cattle.io/agent-credential',
  bundleValues: 'fleet.cattle.io/bundle-values/v1alpha1',
  deploymentOptions: 'fleet.cattle.io/bundle-deployment/v1alpha1',
  helmOpAccess: 'fleet.cattle.io/bundle-helmops-access/v1alpha1',
  ociStorage: 'fleet.cattle.io/bundle-oci-storage/v1alpha1',
  registrationValues: 'fleet.cattle.io/cluster-registration-values',
} as const;

export const SECRET_KEY = {
  /** In a Bundle's values Secret, for the top-level values. Each target's values go under the target's name. */
  bundleValues: 'values.yaml',
  /** In the Secret that a Cluster's `kubeConfigSecret` names. */
  kubeconfig: 'value',
  liveValues: 'values',
  stagedValues: 'stagedValues',
} as const;

export const CONDITION = {
  deployed: 'Deployed',
  installed: 'Installed',
  monitored: 'Monitored',
  processed: 'Processed',
  pruned: 'Pruned',
  /** On a directly delivered BundleDeployment: False while its cluster does not answer. */
  reachable: 'Reachable',
  ready: 'Ready',
} as const;

/** A copy of labels or annotations without the keys that kubectl, Fleet and Rancher keep for themselves. */
export function withoutSystemKeys(map: Readonly<Record<string, string>> | undefined): Record<string, string> {
  return Object.fromEntries(
    Object.entries(map ?? {}).filter(
      ([key]) => !key.startsWith('kubectl.kubernetes.io/') && !key.includes('cattle.io/'),
    ),
  );
}
