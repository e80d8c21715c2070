{{- /* Helm never upgrades what is in crds/, and a worker needs the CRDs of its own release. */}}
{{- if .Values.crds.install }}
{{- $list := .Files.Get "crds.json" | required "the chart's CRDs are not generated yet; run `npm run build`" | fromJson }}
{{- range $list.items }}
{{- $_ := set .metadata "annotations" (merge (dict "helm.sh/resource-policy" "keep") (.metadata.annotations | default dict)) }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
