tag: v2.5.1
pullPolicy: Always
followers: 4
roles: [leader, data]
banner: Welcome
maxBytes: 1800000
memory: 4Gi
cpu: 500m
hosts: []
shards: [{name: a, weight: 1}, {name: b, weight: 3}]
backup: {enabled: true}
auth: {enabled: true, password: correct-horse}
config:
  gossip: {port: 7001, interval: 5s}
