# A Kustomize base, with one folder per environment.
defaultNamespace: cache
targetCustomizations:
  - name: dev
    clusterSelector:
      matchLabels:
        env: dev
    kustomize:
      dir: dev
  - name: prod
    clusterSelector:
      matchLabels:
        env: prod
    kustomize:
      dir: prod
