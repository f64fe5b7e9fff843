apiVersion: apps.example.com/v1
kind: Application
metadata:
  labels:
    app.kubernetes.io/name: demo
    app.kubernetes.io/managed-by: kustomize
  name: application-sample
spec:
  image: nginxinc/nginx-unprivileged:1.29-alpine
  port: 8080
  config:
    GREETING: hello
