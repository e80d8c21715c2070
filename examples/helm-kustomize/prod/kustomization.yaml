# The chart's output is added to `resources` by itself.
patches:
  - target:
      kind: Deployment
    patch: |
      - op: add
        path: /spec/template/spec/priorityClassName
        value: system-cluster-critical
