apiVersion: v2
name: collector
version: 0.1.0
