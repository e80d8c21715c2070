apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    matchLabels:
      app: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name }}
    spec:
      containers:
        - name: collector
          image: {{ .Values.image }}
          env:
            - name: CLUSTER
              value: {{ .Values.cluster | quote }}
            - name: ENDPOINT
              value: {{ .Values.endpoint | quote }}
            - name: SAMPLE_PERCENT
              value: {{ .Values.samplePercent | quote }}
