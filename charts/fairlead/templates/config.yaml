{{- $agent := dict "agentImage" (include "fairlead.image" .) "agentImagePullPolicy" .Values.image.pullPolicy }}
{{- with merge (deepCopy .Values.config) (ternary $agent dict .Values.agent.enabled) }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: fleet-controller
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" $ | nindent 4 }}
data:
  config: {{ toPrettyJson . | quote }}
{{- end }}
