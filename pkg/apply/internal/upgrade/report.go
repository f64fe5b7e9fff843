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
	// HasSeenAllButBadPatches is HasSeenAll, leaving out each child that has a patch which is at fault.
	HasSeenAllButBadPatches bool
	// IsNew is true if the parent had no children, so that all are made by this build.
	IsNew bool
	// IsRestored is true if the parent has no status, and a workload that an upgrade may have reached.
	IsRestored bool
	// AreChildrenReady leaves out those that wait for the parent's turn to be made, and workloads that are paused.
	AreChildrenReady bool
	// HasError is true if a write or the reconciler itself has failed.
	HasError bool
	// HasFailed is true for a fault that waiting does not end, such as a crash or an invalid child.
	HasFailed bool
	// IsRolling is true while the operator has members to restart or remove.
	IsRolling bool
}

// Workload is a child that has pods. A Job or a custom resource counts as one in a reconcile that finds its change.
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
	switch {
	case r.isHeld():
		return record.Held
	case !r.isReady():
		return record.Degraded
	case r.isIdle():
		return record.Idle
	case r.has(r.changedWorkloads(), func(w Workload) bool { return w.IsManual }):
		return record.Manual
	}
	return record.Sound
}

// changedWorkloads returns those whose pods are to prove the build.
func (r Report) changedWorkloads() (names []string) {
	for _, workload := range r.Workloads {
		if workload.IsChanged && !workload.IsIdle {
			names = append(names, workload.Name)
		}
	}
	slices.Sort(names)
	return names
}

// has reports whether one of the named workloads matches.
func (r Report) has(names []string, matches func(Workload) bool) bool {
	return slices.ContainsFunc(r.Workloads, func(w Workload) bool { return slices.Contains(names, w.Name) && matches(w) })
}

// isIdle reports whether no pod would show what a build does. If it replaces none, those of any workload may.
func (r Report) isIdle() bool {
	if slices.ContainsFunc(r.Workloads, func(w Workload) bool { return w.IsChanged }) {
		return r.changedWorkloads() == nil
	}
	return len(r.Workloads) > 0 && !slices.ContainsFunc(r.Workloads, func(w Workload) bool { return !w.IsIdle })
}

// hasLostPods reports whether a workload that was to prove the build has been paused or scaled to zero.
func (r Report) hasLostPods(u record.Upgrade) bool {
	return r.has(u.Workloads, func(w Workload) bool { return w.IsIdle })
}

// isProof reports whether the parent is ready, and each pod of its changed workloads runs the new template.
func (r Report) isProof(u record.Upgrade) bool {
	hasOldPods := r.has(u.Workloads, func(w Workload) bool { return w.HasOldPods })
	return r.isReady() && !hasOldPods && !r.hasLostPods(u) && u.Standing != record.Idle
}
