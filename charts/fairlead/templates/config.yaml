{{- with .Values.config }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: fleet-controller
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" $ | nindent 4 }}
data:
  config: {{ toPrettyJson . | quote }}
{{- end }}
