# A staged rollout: dev first, then production one cluster at a time, once dev has soaked and someone approves.
defaultNamespace: checkout
targets:
  - clusterSelector: {}
rolloutStrategy:
  maxUnavailable: 0
  progressDeadline: 45s
  onFailure: Rollback
  partitions:
    - name: canary
      clusterName: dev
      soak: 3s
    - name: production
      clusterSelector:
        matchLabels:
          env: prod
      requireApproval: true
