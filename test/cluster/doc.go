// Package cluster runs a real kube-apiserver on loopback for tests, benchmarks and the demo.
package cluster
