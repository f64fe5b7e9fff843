package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
)

// tend makes the repairs that the inspections have found: it grows and protects claims, and takes down one member of a StatefulSet.
func (w *Writer) tend(ctx context.Context, children []*child) {
	for _, c := range children {
		if c.finding == nil {
			continue
		}
		areClaimsDone, err := w.repairClaims(ctx, c)
		if err != nil {
			w.fail(c, err)
			continue
		}
		areMembersDone, err := w.tendMembers(ctx, c)
		if err != nil {
			w.fail(c, err)
			continue
		}
		w.reportFinding(c, areClaimsDone && areMembersDone)
	}
}

// reportFinding raises an Event for a new cause, and remembers the inspection. isDone is true if no repair is left for later.
func (w *Writer) reportFinding(c *child, isDone bool) {
	if c.engine.Server.IsDryRun() {
		return
	}
	last := w.state.lastApply(c.id).inspection
	if c.readiness.Reason != "" && (last == nil || last.readiness != c.readiness) {
		w.raiseEvent(c.Target, c.readiness.Reason, "", c.String()+": "+c.readiness.Words)
	}
	// A child that is ready is not inspected again for a long time, so a repair that was left would be forgotten.
	if isDone || c.readiness.State != kinds.Ready {
		w.rememberInspection(c, c.readiness)
	}
}

// repairClaims reports whether no repair is left for later.
func (w *Writer) repairClaims(ctx context.Context, c *child) (isDone bool, err error) {
	if len(c.finding.Repairs) == 0 {
		return true, nil
	}
	// A diff would blame the new code for a refusal that the status reports already.
	isKnown := ownership.Condition(w.engine.Policy.Parent, "Ready").Reason == kinds.VolumeResizeFailed
	if trace.IsActive(ctx) && isKnown && c.action == Unchanged {
		return false, nil
	}
	if mayRepair, err := w.mayRepair(ctx, c); err != nil || !mayRepair {
		return false, err
	}
	isDone = true
	for _, repair := range c.finding.Repairs {
		_, err := c.engine.Server.Do(ctx, repair.To, repair.Step)
		switch reason := failure.ReasonOf(err); {
		case err == nil:
		case reason == failure.Stale:
			isDone = false
			w.cache.ReconcileAfter(staleDelay)
		case !apierrors.IsForbidden(err) && reason != failure.Invalid:
			return false, err
		case repair.Refused != nil:
			c.readiness = repair.Refused(c.readiness, err)
		}
	}
	return isDone, nil
}
