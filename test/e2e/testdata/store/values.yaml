nameOverride: ""
fullnameOverride: ""
# -- How many pods serve.
replicaCount: 1
# How many peers share the data.
shards: 1
image:
  repository: example.com/store
  # Overrides the chart's appVersion.
  tag: ""
commonLabels: {}
extraArgs: []
env: {}
resources:
  requests: {cpu: 100m}
config:
  cache: {size: 10}
auth:
  enabled: true
  # A random one is made if this is empty.
  password: ""
tlsSecret: ""
service:
  type: ClusterIP
  port: 80
  sourceRanges: []
persistence:
  enabled: false
  size: 1Gi
autoscaling:
  enabled: false
  maxReplicas: 5
ingress:
  enabled: false
  hosts: []
migrate: false
widget:
  enabled: false
  parts: []
