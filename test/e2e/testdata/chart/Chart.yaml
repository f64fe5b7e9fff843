apiVersion: v2
name: store
version: 1.2.3
