# Build the image from the Dockerfile, and push it to a registry of your own.
image:
  repository: ""
  # Defaults to the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Shards beside the default one, which is always there. An entry may override any setting under `worker`:
#   - id: blue
#     resources: { limits: { memory: 4Gi } }
shards: []

worker:
  # One is active, and the others stand by.
  replicas: 2
  resources:
    requests: { cpu: 250m, memory: 768Mi }
    limits: { memory: 2Gi }
  # More flags for `fairlead worker`, such as --allow-exec=aws.
  extraArgs: []
  extraEnv: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  priorityClassName: ""

# Each pod has a volume of its own, for the git cache and the embedded Temporal's database. Both can be rebuilt.
storage:
  size: 10Gi
  # Empty uses the node's disk. With a class, each pod gets a claim that lasts as long as the pod.
  storageClassName: ""

temporal:
  # host:port of a self-hosted cluster or of Temporal Cloud. Empty runs the embedded server, on the pod's loopback.
  address: ""
  namespace: default
  # A Secret with the key `apiKey`. Implies TLS.
  apiKeySecret: ""
  tls:
    # Each of the settings below implies it.
    enabled: false
    serverName: ""
    # A Secret with the key `ca.crt`, for a server that the system's authorities do not vouch for.
    caSecret: ""
    # A Secret with the keys `tls.crt` and `tls.key`, for mTLS.
    clientCertSecret: ""

# A Service for git webhooks. Put an Ingress of your own in front of it.
webhook:
  enabled: false

monitoring:
  # These two need the Prometheus Operator's CRDs.
  podMonitor: false
  alerts: false
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # Added to all three, for whatever selects them.
  labels: {}

agent:
  # Agents run this release's image: `fairlead cluster token` installs it, and each upgrade rolls it out to them.
  # Turn it off on a hub that was taken over from Fleet, until you want Fleet's agents replaced.
  enabled: true

# Hub-wide settings, such as apiServerURL, for the ConfigMap fleet-controller. With none and no agent, it is left alone.
config: {}

serviceAccount:
  annotations: {}

crds:
  # They are upgraded with the chart, and kept when it is uninstalled.
  install: true
