// Package simulation looks for faults in the writer with generated histories.
//
// It scaffolds a stateful operator, and runs it on a real API server with Kubernetes' controllers. A history is a list of
// events, such as a new build, an edit or a crash. Invariants are checked from outside: on the operator's requests, and on the
// cluster. Each event and each invariant has a file of its own.
package simulation
