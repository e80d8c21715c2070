{{- /* Any worker can take any webhook, a standby too: it leaves a note on the GitRepo for the active one. */}}
{{- if .Values.webhook.enabled }}
apiVersion: v1
kind: Service
metadata:
  name: fairlead-webhook
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" . | nindent 4 }}
spec:
  selector: {{- include "fairlead.selector" . | nindent 4 }}
  ports:
    - { name: http, port: 80, targetPort: webhook }
{{- end }}
