package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// invariant is something that must hold whatever happens. It sets the checks that it needs.
type invariant struct {
	// onWrite is asked before one of the operator's writes reaches the server.
	onWrite func(*world, write) error
	// atRest is asked when events pause, and atEnd once all faults are repaired. Both get time to come true.
	atRest, atEnd func(*world) error
}

var invariants = map[string]invariant{}

// addInvariant returns a value, so that an invariant's file can call it in a declaration.
//
//nolint:unparam // A declaration needs the value.
func addInvariant(name string, i invariant) bool {
	invariants[name] = i
	return true
}

// Violation is a broken invariant. Any other error of a history is a fault of the simulation.
type Violation struct {
	Invariant string
	Cause     error
}

func (v *Violation) Error() string { return fmt.Sprintf("%s: %v", v.Invariant, v.Cause) }

func (w *world) checkWrite(request write) {
	for name, i := range invariants {
		if i.onWrite == nil {
			continue
		}
		if err := i.onWrite(w, request); err != nil {
			w.violation.CompareAndSwap(nil, &Violation{name, fmt.Errorf("%s: %w", request, err)})
		}
	}
}

// await returns once each check has passed. The operator and the controllers may still be at work, so that takes a while.
func (w *world) await(patience time.Duration, checkOf func(invariant) func(*world) error) error {
	deadline := time.Now().Add(patience)
	for _, name := range slices.Sorted(maps.Keys(invariants)) {
		check := checkOf(invariants[name])
		for check != nil {
			err := check(w)
			if violation := w.violation.Load(); violation != nil {
				return violation
			}
			if err == nil {
				break
			}
			if time.Now().After(deadline) {
				return &Violation{name, err}
			}
			time.Sleep(250 * time.Millisecond)
		}
	}
	return nil
}
