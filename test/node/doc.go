// Package node runs scaffolded operators with real Redis, on a real kubelet in a QEMU guest. `make test-node` runs it.
package node
