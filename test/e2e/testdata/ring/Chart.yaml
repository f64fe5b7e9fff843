apiVersion: v2
name: ring
version: 1.0.0
appVersion: v2.4.0
