package upgrade

import (
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
)

// Report is the outcome of a reconcile.
type Report struct {
	// Causes are why the desired state is not applied.
	Causes    []Cause
	Workloads []Workload
	// IsBehind is true if this build changes a child.
	IsBehind bool
	// HasSeenAll is false if a child was kept, could not be built or compared, or was not named.
	HasSeenAll bool
	// IsNew is true if the parent had no children, so that all are made by this build.
	IsNew bool
	// AreChildrenReady leaves out those that wait for the parent's turn to be made, and workloads that are paused.
	AreChildrenReady bool
	// HasError is true if a write or the reconciler itself has failed.
	HasError bool
	// HasFailed is true for a fault that waiting does not end, such as a crash or an invalid child.
	HasFailed bool
}

// Workload is a child that has pods, or may have.
type Workload struct {
	// Name is Kind/name.
	Name string
	kinds.Rollout
	// IsChanged is true if this build replaces its pods.
	IsChanged bool
}

func (r Report) hasCause(reason string) bool {
	return slices.ContainsFunc(r.Causes, func(c Cause) bool { return c.Reason == reason })
}

func (r Report) isHeld() bool { return r.hasCause(Held) }

// isReady is false under a hold, since a repair by hand proves nothing.
func (r Report) isReady() bool { return r.AreChildrenReady && !r.HasError && !r.isHeld() }

func (r Report) standing() record.Standing {
	changed := r.changedWorkloads()
	switch {
	case r.isHeld():
		return record.Held
	case !r.isReady():
		return record.Degraded
	case r.isIdle(changed):
		return record.Idle
	case slices.ContainsFunc(r.named(changed), func(w Workload) bool { return w.IsManual && !w.IsIdle }):
		return record.Manual
	}
	return record.Sound
}

func (r Report) changedWorkloads() (names []string) {
	for _, workload := range r.Workloads {
		if workload.IsChanged {
			names = append(names, workload.Name)
		}
	}
	slices.Sort(names)
	return names
}

func (r Report) named(names []string) []Workload {
	return slices.DeleteFunc(slices.Clone(r.Workloads), func(w Workload) bool { return !slices.Contains(names, w.Name) })
}

func (r Report) withPods(names []string) (found []string) {
	for _, workload := range r.named(names) {
		if !workload.IsIdle {
			found = append(found, workload.Name)
		}
	}
	return found
}

// isIdle reports whether no pod would show what a build does. If it replaces none, those of any workload may.
func (r Report) isIdle(changed []string) bool {
	workloads := r.Workloads
	if len(changed) > 0 {
		workloads = r.named(changed)
	}
	return len(workloads) > 0 && !slices.ContainsFunc(workloads, func(w Workload) bool { return !w.IsIdle })
}

// isRolledOut reports whether each pod of the changed workloads runs the new template.
func (r Report) isRolledOut(changed []string) bool {
	return !slices.ContainsFunc(r.named(changed), func(w Workload) bool { return w.HasOldPods && !w.IsIdle })
}
