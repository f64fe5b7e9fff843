apiVersion: data.example.com/v1
kind: Cache
metadata:
  name: cache-sample
spec:
  image: valkey/valkey:8
  replicas: 2
  storage: 1Gi
  resources:
    limits:
      memory: 256Mi
  podTemplate:
    metadata:
      labels:
        team: checkout
    spec:
      containers:
      - name: server
        env:
        - name: TZ
          value: UTC
