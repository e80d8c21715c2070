apiVersion: v1
kind: ConfigMap
metadata:
  name: storefront
data:
  GREETING: Welcome aboard
  LOG_LEVEL: info
