tag: ""
pullPolicy: IfNotPresent
followers: 2
roles: [data]
banner: ""
maxBytes: 1000
memory: 0.5
cpu: ""
region: ""
hosts: []
shards: []
backup:
  enabled: false
auth:
  enabled: false
  password: ""
config:
  gossip: {port: 7000}
