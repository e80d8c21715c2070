{{- if .Values.monitoring.podMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: fairlead
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fairlead.monitoringLabels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "fairlead.selector" . | nindent 6 }}
  podMetricsEndpoints:
    # Keeps `namespace` as the object's, not the pod's.
    - { port: metrics, honorLabels: true }
{{- end }}
{{- if .Values.monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: fairlead
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fairlead.monitoringLabels" . | nindent 4 }}
spec: {{- .Files.Get "alerts.yaml" | nindent 2 }}
{{- end }}
{{- if .Values.monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: fairlead-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels:
    grafana_dashboard: "1"
    {{- include "fairlead.monitoringLabels" . | nindent 4 }}
data:
  fairlead.json: {{ .Files.Get "dashboard.json" | quote }}
{{- end }}
