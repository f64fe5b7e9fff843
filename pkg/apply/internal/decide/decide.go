// Package decide says, for each thing that a parent's children need, whether it is done now. It makes no request
// and remembers nothing, so a table tests each rule.
package decide

import "slices"

// Need is what it takes to bring a child to its desired state.
type Need uint8

const (
	// Nothing is for a child that has its desired state.
	Nothing Need = iota
	// Repair undoes what someone else has changed.
	Repair
	// Change brings a child to a new desired state.
	Change
	// Creation makes a child that is missing.
	Creation
	// Run makes a Job that is missing, and has not completed before.
	Run
	// Adoption makes a child of an object that someone else has made and offered.
	Adoption
	// Removal deletes a child that is no longer wanted, or withdraws fields from someone else's object.
	Removal
)

// Parent is what was observed of the parent.
type Parent struct {
	IsHeld bool
	// IsListWhole is false while the reconciler may still name more children.
	IsListWhole bool
	// HadChildren is true if an earlier reconcile is known to have made or taken over a child.
	HadChildren bool
	// HasRelease is true if there is a Helm release to take over, even if none of its objects has a child's name.
	HasRelease bool
	// MayOverwrite is true if a takeover may change values.
	MayOverwrite bool
	// HasTurn is true if the parent has a place in an upgrade, or needs none.
	HasTurn bool
}

// Observation is what was observed of one child.
type Observation struct {
	Need Need
	// HasFailed is true if the child could not be built or read, or if the server has refused a dry run of it.
	HasFailed bool
	IsHeld    bool
	// Exists is true for an object that was a child before this reconcile, of this parent or of an earlier one of its name.
	Exists bool
	// WasChild is true if the parent has had this child, even if it is missing now.
	WasChild   bool
	IsRetained bool

	// IsUpgrade is true if the need may come from a build that the parent does not have yet.
	IsUpgrade bool
	// Differs is true if an Adoption would change a value.
	Differs bool
	// IsFirstRunSkipped is true for a Job that has never completed, and that is not to run when the parent is installed.
	IsFirstRunSkipped bool
	// IsAheadOfPods is true for a Service whose new selector has a label that its ready pods lack.
	IsAheadOfPods bool
	// IsInUse is true for an unwanted child that a pod still needs.
	IsInUse bool
}

// Decision is what is done about a need.
type Decision uint8

const (
	// Now meets the need.
	Now Decision = iota
	// AssumeRun notes a Job as complete, and does not run it.
	AssumeRun
	// KeepSelector applies all of a Service but the labels of its selector that the pods lack.
	KeepSelector

	// The decisions below leave the child as it is, until their cause ends.

	// WaitForHold is for a child that a person holds, by itself or with its parent.
	WaitForHold
	// WaitForTurn is for a change that waits in the queue of an upgrade. Only its safe part is written.
	WaitForTurn
	// WaitForTakeover is for a child of a takeover that cannot be done whole.
	WaitForTakeover
	// WaitForPods is for a removal that would keep a pod from starting again.
	WaitForPods
	// WaitForOther is for a child that depends on one that waits. Only the attempt to write it shows that.
	WaitForOther
)

// IsWait reports whether the need is left for later.
func (d Decision) IsWait() bool { return d >= WaitForHold }

// Decide returns a decision for each child, in order.
func Decide(parent Parent, children []Observation) []Decision {
	takeover := TakeoverOf(parent, children)
	isInstalling := !parent.HadChildren && !slices.ContainsFunc(children, func(c Observation) bool { return c.Exists && !c.IsRetained })
	decisions := make([]Decision, len(children))
	for i, child := range children {
		switch {
		case child.Need == Nothing:
			decisions[i] = Now
		case child.IsHeld || parent.IsHeld:
			decisions[i] = WaitForHold
		case takeover.HoldsBack(child):
			decisions[i] = WaitForTakeover
		// A child that is named later may show that the parent is not new.
		case child.Need == Run && child.IsFirstRunSkipped && isInstalling && !parent.IsListWhole:
			decisions[i] = WaitForTakeover
		case takeover.AssumesRun(child), child.Need == Run && child.IsFirstRunSkipped && isInstalling:
			decisions[i] = AssumeRun
		case child.IsUpgrade && !parent.HasTurn && !takeover.Includes(child):
			decisions[i] = WaitForTurn
		case child.IsInUse:
			decisions[i] = WaitForPods
		case child.IsAheadOfPods:
			decisions[i] = KeepSelector
		}
	}
	return decisions
}
