apiVersion: data.example.com/v1
kind: Cache
metadata:
  name: cache-sample
spec:
  image: valkey/valkey:8
  replicas: 2
  storage: 1Gi
  podTemplate:
    metadata:
      labels:
        team: checkout
    spec:
      containers:
      - name: server
        resources:
          limits:
            memory: 256Mi
        env:
        - name: TZ
          value: UTC
