{{- $rules := .Files.Get "rbac.yaml" | fromYaml }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: fairlead
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "fairlead.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
{{- range $kind, $granted := dict "ClusterRole" $rules.clusterWide "Role" $rules.systemNamespace }}
{{- $metadata := dict "name" "fairlead" "labels" (include "fairlead.labels" $ | fromYaml) }}
{{- if eq $kind "Role" }}{{ $_ := set $metadata "namespace" $.Release.Namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml $granted | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: fairlead }
subjects:
  - { kind: ServiceAccount, name: fairlead, namespace: {{ $.Release.Namespace | quote }} }
{{- end }}
