image: otel/opentelemetry-collector:0.120.0
cluster: unnamed
endpoint: ''
samplePercent: 100
