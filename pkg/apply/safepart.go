package apply

import (
	"context"
	"maps"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// The safe part of a change is what a child gets while the rest waits. Its pods keep the template that they have.

// urgentFields returns what waits for nothing but a hold: a rise in a replica count, and a selector that moves to a ready pod.
func (w *Writer) urgentFields(ctx context.Context, c *child, safe kinds.SafeFields) (kinds.SafeFields, error) {
	if c.live() == nil {
		return nil, nil
	}
	stored := c.liveContent()
	urgent := kinds.CountRise(safe, stored)
	if safe[kinds.Selector] == nil {
		return urgent, nil
	}
	selector := kinds.SelectorForOldPods(safe[kinds.Selector], c.live(), w.workloadsBeside(c))
	if content.Equal(content.OfStrings(selector), content.Field(stored, kinds.Selector.Names()...)) {
		return urgent, nil
	}
	isServed, err := kinds.SelectsReadyPod(ctx, w.server, c.Namespace, selector)
	if isServed {
		urgent[kinds.Selector] = content.OfStrings(selector)
	}
	return urgent, err
}

// forOldPods returns a copy of some fields, whose selector asks for no label that the pods have yet to get.
func (w *Writer) forOldPods(c *child, fields kinds.SafeFields) kinds.SafeFields {
	fields = maps.Clone(fields)
	if fields[kinds.Selector] != nil && c.live() != nil {
		fields[kinds.Selector] = content.OfStrings(kinds.SelectorForOldPods(fields[kinds.Selector], c.live(), w.workloadsBeside(c)))
	}
	return fields
}

// writeSafePart comes after the other writes, since a restart is for a configuration that they bring.
func (w *Writer) writeSafePart(ctx context.Context, c *child) (err error) {
	desired := c.desiredContent()
	isAhead := w.ledger.has(func(other *child) bool {
		isUnwritten := other.outcome == failed || other.decision == decide.WaitForHold
		return other.isWanted() && isUnwritten && kinds.RefersTo(c.Target, desired, other.Target)
	})
	if isAhead {
		maps.DeleteFunc(c.safePart, func(path kinds.Path, _ content.Value) bool { return path.RestartsPods() })
	}
	c.plan.Outcome, err = c.engine.PatchSafeFields(ctx, c.Request, c.live(), c.safePart)
	return err
}

// scaleUp gives a workload its higher count, though the rest of its change waits for a child that it refers to.
// An order that the reconciler has asked for holds back the count too, since the new pods would be made for the new state.
func (w *Writer) scaleUp(ctx context.Context, c *child) (err error) {
	if c.live() == nil || c.observed.Need != decide.Change || c.plan.IsWritten || c.WaitsFor != nil {
		return nil
	}
	safe, _ := c.plan.Split()
	rise := kinds.CountRise(safe, c.liveContent())
	if len(rise) == 0 {
		return nil
	}
	preview := c.plan.Preview
	c.plan.Outcome, err = c.engine.PatchSafeFields(ctx, c.Request, c.live(), rise)
	c.plan.Preview = preview
	return err
}

// writeUrgentPart keeps a user's mistake in a patch from holding up a failover or a scale-up.
func (w *Writer) writeUrgentPart(ctx context.Context, c *child) error {
	if !c.isBlockedByPatch() || !c.observed.Exists {
		return nil
	}
	safe, _ := c.plan.Split()
	urgent, err := w.urgentFields(ctx, c, safe)
	if err != nil || len(urgent) == 0 {
		return err
	}
	// As in scaleUp, an order that the reconciler has asked for still holds.
	if err := w.checkOrder(ctx, c); err != nil || c.WaitsFor != nil {
		return err
	}
	if mayRepair, err := w.mayRepair(ctx, c); err != nil || !mayRepair {
		return err
	}
	c.plan.Outcome, err = c.engine.PatchSafeFields(ctx, c.Request, c.live(), urgent)
	c.action = actionOf(c.plan.Outcome, c.engine.Server.IsDryRun())
	return err
}
