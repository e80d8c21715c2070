# A chart, and in production a Kustomize patch over its output for what the chart has no value for.
defaultNamespace: gateway
helm:
  chart: chart
  releaseName: gateway
targetCustomizations:
  - name: dev
    clusterSelector:
      matchLabels:
        env: dev
  - name: prod
    clusterSelector:
      matchLabels:
        env: prod
    helm:
      values:
        replicas: 2
    kustomize:
      dir: prod
