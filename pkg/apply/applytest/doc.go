// Package applytest tests a reconciler on envtest's API server.
//
// That server has no controllers, so a [Cluster] stands in for them: it makes workloads ready, binds claims,
// completes Jobs and collects garbage. It also checks a reconciler for the faults that operators commonly have.
// [CheckGolden] needs no server.
package applytest
