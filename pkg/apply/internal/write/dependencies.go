package write

import (
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// checkDependencies refuses a desired state that refers to a child which could not be written.
// A workload would otherwise roll its pods onto the old configuration, and not again onto the new.
func (d *draft) checkDependencies() error {
	for _, other := range d.req.Unwritten {
		if kinds.RefersTo(d.Target, d.Desired.Object, other) {
			return failure.Errorf(failure.Waiting, "waits for %s %s, which is not written yet", other.GVK.Kind, other.Name)
		}
	}
	return d.req.WaitsFor
}
