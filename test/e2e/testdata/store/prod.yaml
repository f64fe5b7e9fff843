fullnameOverride: shop
replicaCount: 3
commonLabels: {team: shop}
resources:
  limits: {memory: 1Gi, cpu: 0.5}
config:
  cache: {policy: lru}
auth: {enabled: true, password: correct-horse}
tlsSecret: shop-tls
service:
  type: LoadBalancer
  sourceRanges: [10.0.0.0/8]
persistence: {enabled: true, size: 20Gi}
autoscaling: {enabled: false}
migrate: true
ingress:
  enabled: true
  hosts:
  - host: shop.example.com
    paths: [{path: /}, {path: /api, pathType: Exact}]
