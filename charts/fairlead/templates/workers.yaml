{{- $temporal := .Values.temporal }}
{{- $tls := $temporal.tls }}
{{- if and (not $temporal.address) (or $temporal.apiKeySecret $tls.enabled $tls.serverName $tls.caSecret $tls.clientCertSecret) }}
{{- fail "temporal.tls and temporal.apiKeySecret are for an external Temporal; set temporal.address too" }}
{{- end }}
{{- range $shard := prepend .Values.shards (dict "id" "") }}
{{- $worker := mergeOverwrite (deepCopy $.Values.worker) $shard }}
{{- $name := ternary "fairlead" (print "fairlead-" $shard.id) (empty $shard.id) }}
{{- $selector := set (include "fairlead.selector" $ | fromYaml) "fairlead.dev/shard" $shard.id }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" $ | nindent 4 }}
spec:
  replicas: {{ $worker.replicas }}
  selector:
    matchLabels: {{ toJson $selector }}
  # An old pod goes only once a new one is standing by.
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  template:
    metadata:
      labels: {{ toJson $selector }}
      annotations: {{ toJson $worker.podAnnotations }}
    spec:
      serviceAccountName: fairlead
      enableServiceLinks: false
      imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
      nodeSelector: {{ toJson $worker.nodeSelector }}
      tolerations: {{ toJson $worker.tolerations }}
      priorityClassName: {{ $worker.priorityClassName | quote }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{ toJson $selector }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: {{ include "fairlead.image" $ | quote }}
          imagePullPolicy: {{ $.Values.image.pullPolicy }}
          args:
            - worker
            - --shard={{ $shard.id }}
            - --bind-address=
            - --metrics-port=8080
            {{- if $.Values.webhook.enabled }}
            - --webhook-port=8081
            {{- end }}
            {{- if not $temporal.address }}
            - --temporal-port=7233
            - --ui-port=8233
            {{- end }}
            {{- range $worker.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- $env := dict
              "FAIRLEAD_SYSTEM_NAMESPACE" $.Release.Namespace
              "FAIRLEAD_DATA_DIR" "/data"
              "TEMPORAL_ADDRESS" $temporal.address
              "TEMPORAL_NAMESPACE" $temporal.namespace
              "TEMPORAL_TLS" (and $tls.enabled "true")
              "TEMPORAL_TLS_SERVER_NAME" $tls.serverName
              "TEMPORAL_TLS_SERVER_CA_CERT_PATH" (and $tls.caSecret "/temporal/ca/ca.crt")
              "TEMPORAL_TLS_CLIENT_CERT_PATH" (and $tls.clientCertSecret "/temporal/client/tls.crt")
              "TEMPORAL_TLS_CLIENT_KEY_PATH" (and $tls.clientCertSecret "/temporal/client/tls.key") }}
            {{- range $variable, $value := $env }}
            {{- if $value }}
            - { name: {{ $variable }}, value: {{ quote $value }} }
            {{- end }}
            {{- end }}
            {{- with $temporal.apiKeySecret }}
            - name: TEMPORAL_API_KEY
              valueFrom:
                secretKeyRef: { name: {{ quote . }}, key: apiKey }
            {{- end }}
            {{- range $worker.extraEnv }}
            - {{ toJson . }}
            {{- end }}
          ports:
            - { name: metrics, containerPort: 8080 }
            {{- if $.Values.webhook.enabled }}
            - { name: webhook, containerPort: 8081 }
            {{- end }}
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 5
            timeoutSeconds: 5
          # Planning for a very large fleet can keep the process from answering for seconds.
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 6
          resources: {{ toJson $worker.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
            {{- range $part, $secret := dict "ca" $tls.caSecret "client" $tls.clientCertSecret }}
            {{- if $secret }}
            - { name: temporal-{{ $part }}, mountPath: /temporal/{{ $part }}, readOnly: true }
            {{- end }}
            {{- end }}
            {{- range $worker.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - name: data
          {{- with $.Values.storage.storageClassName }}
          ephemeral:
            volumeClaimTemplate:
              spec:
                accessModes: [ReadWriteOnce]
                storageClassName: {{ quote . }}
                resources:
                  requests: { storage: {{ quote $.Values.storage.size }} }
          {{- else }}
          emptyDir: { sizeLimit: {{ quote $.Values.storage.size }} }
          {{- end }}
        - { name: tmp, emptyDir: {} }
        {{- range $part, $secret := dict "ca" $tls.caSecret "client" $tls.clientCertSecret }}
        {{- if $secret }}
        - name: temporal-{{ $part }}
          secret: { secretName: {{ quote $secret }} }
        {{- end }}
        {{- end }}
        {{- range $worker.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ $name }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" $ | nindent 4 }}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}
