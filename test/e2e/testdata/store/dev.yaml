image: {tag: dev}
shards: 2
extraArgs: [--verbose]
env: {LOG: debug}
service: {port: 8080}
widget:
  enabled: true
  parts: [{name: a, weight: 2}]
