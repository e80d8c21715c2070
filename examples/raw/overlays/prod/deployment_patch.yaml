spec:
  replicas: 3
