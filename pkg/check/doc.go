// Package check finds Server-Side Apply faults in API types, CRDs, manifests, Go code and go.mod, offline.
//
// Each rule is one value, in a file named after it. A false alarm costs more than a miss,
// so a rule that cannot be sure says nothing.
package check
