memory: 0.5
region: north
