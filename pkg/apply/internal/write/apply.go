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
func (w *Engine) Apply(ctx context.Context, req Request, live client.Object) (Outcome, error) {
	if live == nil {
		return w.create(ctx, req)
	}
	req.Retain = req.Retain || ownership.IsKept(live)
	req.CreateWaitsFor = nil
	if err := w.track(ctx, req); err != nil {
		return unchanged(live), err
	}
	d, err := w.prepare(ctx, req, live, w)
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

	err = w.update(ctx, d)
	if isImmutable(err) && d.mayReplace() {
		return w.replace(ctx, d)
	}
	if err != nil {
		return d.outcome(), err
	}
	w.followParent(req, d.applied)
	if err := w.forgetReplaced(ctx, req); err != nil {
		return d.outcome(), err
	}
	return d.outcome(), d.heldBack
}

// update repairs managedFields, applies, and recovers from a rejection that other managers' fields are the cause of.
func (w *Engine) update(ctx context.Context, d *draft) error {
	err := d.takeFields(ctx)
	if err == nil {
		err = w.returnOthersFields(d)
	}
	if err == nil {
		err = d.apply(ctx)
	}
	if failure.ReasonOf(err) == failure.Invalid {
		return d.applyWithoutCulprits(ctx, err)
	}
	return err
}
