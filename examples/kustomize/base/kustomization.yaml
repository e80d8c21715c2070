resources:
  - cache.yaml
