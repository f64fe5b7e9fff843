package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// tend makes the repairs that the inspections have found: it restarts pods that are stuck, and grows and protects claims.
func (w *Writer) tend(ctx context.Context, children []*child) {
	for _, c := range children {
		if c.finding == nil {
			continue
		}
		isDone, err := w.tendChild(ctx, c)
		if err != nil {
			w.fail(c, err)
			continue
		}
		w.reportFinding(c, isDone)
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

// tendChild reports whether no repair is left for later.
func (w *Writer) tendChild(ctx context.Context, c *child) (isDone bool, err error) {
	if len(c.finding.Repairs) == 0 {
		return true, nil
	}
	if mayRepair, err := w.mayRepair(ctx, c); err != nil || !mayRepair {
		return false, err
	}
	isDone = true
	for _, repair := range c.finding.Repairs {
		_, err := c.engine.Server.Do(ctx, repair.To, repair.Step)
		switch reason := failure.ReasonOf(err); {
		case err == nil && repair.EventReason != "" && !c.engine.Server.IsDryRun():
			w.raiseEvent(c.Target, repair.EventReason, "", c.String()+": "+repair.EventNote)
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

// mayRepair asks for the same decision as for a repair of the child itself, on holds that are read from the API server.
func (w *Writer) mayRepair(ctx context.Context, c *child) (bool, error) {
	if !c.Mode.IsChild() || c.decision.IsWait() && c.decision != decide.WaitForTurn {
		return false, nil
	}
	if err := w.observeHold(ctx); err != nil {
		return false, err
	}
	live, err := w.server.Get(ctx, c.Target)
	if live == nil {
		return false, err
	}
	decisions := decide.Decide(w.observed, []decide.Observation{{Need: decide.Repair, IsHeld: holdOf(live) != ""}})
	return decisions[0] == decide.Now, nil
}
