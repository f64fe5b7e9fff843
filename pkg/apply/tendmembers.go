package apply

import (
	"context"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/members"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
)

// tendMembers takes the one step that the package members allows a StatefulSet. It reports whether nothing holds that step back
// but what a later look at the pods shows.
func (w *Writer) tendMembers(ctx context.Context, c *child) (isDone bool, err error) {
	if c.finding.Roster == nil {
		return true, nil
	}
	set := c.finding.Roster.Members(c.rolling)
	step := set.Next()
	switch {
	case step.Action == members.None:
		c.roll = rollState{} // The status of a StatefulSet counts any pod that is being deleted as outdated.
		return true, nil
	case step.Action == members.Wait:
		c.waitToRoll("waits for Pod " + step.Member + ", before the next member goes down")
		return true, nil
	// A diff shows the new template and the new count, and so where the steps end.
	case step.Action != members.Recover && c.rolling != nil && trace.IsActive(ctx):
		return false, nil
	}
	if other := w.unwrittenNeedOf(c); other != nil && step.Action != members.Recover {
		c.waitToRoll("waits for " + other.String() + ", which is held or cannot be written, before the next member goes down")
		return false, nil
	}
	if mayRepair, err := w.mayRepair(ctx, c); err != nil || !mayRepair {
		return false, err
	}

	if step.Action != members.Recover && c.rolling != nil {
		err = w.roll(ctx, c, set)
	} else {
		pod, _ := c.finding.Roster.Pod(step.Member)
		err = w.recoverPod(ctx, c, pod)
	}
	if failure.ReasonOf(err) == failure.Stale {
		w.cache.ReconcileAfter(staleDelay)
		return false, nil
	}
	return true, err
}

// unwrittenNeedOf returns a child that a member must not go down without: one that its new pod would read, or a Service that may be leaving it.
// A hold counts even with no change to hold back, since a switch-over would bring one.
func (w *Writer) unwrittenNeedOf(c *child) *child {
	desired := c.desiredContent()
	for _, other := range w.ledger.children {
		isNeeded := other.GVK.Kind == "Service" || kinds.RefersTo(c.Target, desired, other.Target)
		isUnwritten := other.outcome == failed && other.err.Reason != ReasonWaiting || other.hold != ""
		if other != c && other.intent == applied && isNeeded && isUnwritten {
			return other
		}
	}
	return nil
}
