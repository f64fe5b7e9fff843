apiVersion: data.example.com/v1
kind: Cache
metadata:
  name: cache-sample
spec:
  image: redis:7
  replicas: 3
  storage: 1Gi
