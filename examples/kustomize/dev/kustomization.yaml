resources:
  - ../base
images:
  - name: memcached
    newTag: 1.6-alpine
