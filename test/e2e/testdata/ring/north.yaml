memory: 0
cpu: 0
region: north
