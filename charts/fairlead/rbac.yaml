# Every right that a worker has on the hub. The end-to-end tests run their workers with these and no others.
# A worker grants agents their rights, and has neither `escalate` nor `bind`, so it must hold whatever it grants.

clusterWide:
  - apiGroups: [fleet.cattle.io]
    resources:
      - bundledeployments
      - bundlenamespacemappings
      - bundles
      - clustergroups
      - clusterregistrations
      - clusterregistrationtokens
      - clusters
      - contents
      - gitreporestrictions
      - gitrepos
      - helmops
      - imagescans
      - policies
      - schedules
    verbs: [get, list, watch]
  # What it makes.
  - apiGroups: [fleet.cattle.io]
    resources: [bundledeployments, bundles, clusterregistrations, clusterregistrationtokens, contents]
    verbs: [create, patch, delete]
  - apiGroups: [fleet.cattle.io]
    resources: [bundledeployments]
    verbs: [update]
  # Registration creates Clusters.
  - apiGroups: [fleet.cattle.io]
    resources: [clusters]
    verbs: [create, patch]
  # Finalizers.
  - apiGroups: [fleet.cattle.io]
    resources: [gitrepos, helmops, schedules]
    verbs: [patch]
  - apiGroups: [fleet.cattle.io]
    resources:
      - bundles/status
      - clustergroups/status
      - clusterregistrations/status
      - clusterregistrationtokens/status
      - clusters/status
      - contents/status
      - gitrepos/status
      - helmops/status
      - imagescans/status
      - schedules/status
    verbs: [patch]
  - apiGroups: [fleet.cattle.io]
    resources: [bundledeployments/status]
    verbs: [update, patch]
  - apiGroups: [fairlead.dev]
    resources: [clusterpolicies]
    verbs: [get, list, watch, patch]
  - apiGroups: [fairlead.dev]
    resources: [clusterpolicies/status]
    verbs: [patch]

  # Any namespace can be a workspace, with kubeconfigs, values and saved revisions in it.
  - apiGroups: [""]
    resources: [secrets, configmaps]
    verbs: [get, list, watch, create, update, patch, delete]
  # One for each Cluster.
  - apiGroups: [""]
    resources: [namespaces]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]

  # Agents' identities.
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [roles, rolebindings, clusterrolebindings]
    verbs: [get, create, patch, delete]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    verbs: [get, create, patch]

  # It refuses to start on CRDs that lack its fields.
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]

systemNamespace:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, list, create, update, patch]
