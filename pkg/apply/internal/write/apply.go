package write

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// Apply brings an object to its desired state: a child, some fields of someone else's object, or the parent itself.
// live is the object that [Engine.Observe] has found the parent may write, or nil.
func (e *Engine) Apply(ctx context.Context, req Request, live client.Object) (Outcome, error) {
	if live == nil {
		return e.create(ctx, req)
	}
	req.Retain = req.Retain || ownership.IsKept(live)
	req.CreateWaitsFor = nil
	if err := e.track(ctx, req); err != nil {
		return unchanged(live), err
	}
	d, err := e.prepare(ctx, req, live, e)
	if errors.Is(err, kinds.ErrDone) {
		return unchanged(live), nil
	}
	if err != nil {
		return unchanged(live), err
	}
	if d.isUpToDate() { // All that differs is held back.
		return d.outcome(), d.heldBack
	}
	if !d.isRepair() { // A repair waits for no other child.
		if err := d.checkDependencies(); err != nil {
			d.previewForDiff(ctx)
			return d.outcome(), err
		}
	}

	err = e.update(ctx, d)
	if isImmutable(err) && d.mayReplace() {
		return e.replace(ctx, d)
	}
	if err != nil {
		return d.outcome(), err
	}
	e.followParent(req, d.applied)
	if err := e.forgetReplaced(ctx, req); err != nil {
		return d.outcome(), err
	}
	return d.outcome(), d.heldBack
}

// update repairs managedFields, applies, and recovers from a rejection that other managers' fields are the cause of.
func (e *Engine) update(ctx context.Context, d *draft) error {
	err := d.takeFields(ctx)
	if err == nil {
		err = e.returnOthersFields(d)
	}
	if err == nil {
		err = d.apply(ctx)
	}
	if failure.ReasonOf(err) == failure.Invalid {
		return d.applyWithoutCulprits(ctx, err)
	}
	return err
}
