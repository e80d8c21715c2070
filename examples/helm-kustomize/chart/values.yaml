image: haproxy:3.0
replicas: 1
