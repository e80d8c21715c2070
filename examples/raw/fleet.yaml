# Plain manifests. Each cluster gets the first customization that matches it, and that one's overlays.
defaultNamespace: storefront
targetCustomizations:
  - name: dev
    clusterSelector:
      matchLabels:
        env: dev
    yaml:
      overlays: [dev]
  - name: prod
    clusterSelector:
      matchLabels:
        env: prod
    yaml:
      overlays: [prod]
