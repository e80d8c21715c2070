# Shares each European cluster's H100s between two teams: 3 to 1 in production, evenly elsewhere.
# Apply it to the hub with kubectl. The clusters need Kueue, and the namespaces ml and default.
apiVersion: fairlead.dev/v1alpha1
kind: ClusterPolicy
metadata:
  name: gpu-queues
  namespace: fleet-default
spec:
  targets:
    - clusterSelector:
        matchLabels:
          env: prod
          region: eu
    - clusterSelector:
        matchLabels:
          region: eu
      weights:
        research: 1
  enableKueue: true
  kueue:
    flavors:
      - name: h100
        nodeLabels:
          gpu-model: h100
        resources:
          - nvidia.com/gpu
    cohortName: gpu
    weightedResources:
      - name: research
        weight: 3
        localQueues:
          - name: train
            namespace: ml
      - name: batch
        weight: 1
        localQueues:
          - name: gpu-queue
            namespace: default
