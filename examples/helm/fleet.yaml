# A chart whose values are filled in for each cluster, from its name and labels.
defaultNamespace: telemetry
helm:
  releaseName: collector
  values:
    cluster: ${ .ClusterName }
    endpoint: https://metrics.${ .ClusterLabels.region }.example.com
    samplePercent: ${ if eq .ClusterLabels.env "prod" }10${ else }100${ end }
targets:
  - clusterSelector: {}
