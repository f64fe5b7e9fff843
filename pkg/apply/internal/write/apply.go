package write

import (
	"cmp"
	"context"
	"errors"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// Apply brings an object to its desired state: a child, some fields of someone else's object, or the parent itself.
func (w *Writer) Apply(ctx context.Context, req Request) (Outcome, error) {
	live, err := w.read(ctx, req)
	if err != nil || req.Last.holdsFor(live) {
		return Outcome{Before: live, Live: live, Notice: req.Last.Notice}, cmp.Or(err, req.Last.Rejection)
	}
	if live == nil {
		out, err := w.create(ctx, req)
		if !errors.Is(err, errExists) {
			return out, err
		}
		live = out.Live
	}

	req.Retain, req.CreateWaitsFor = req.Retain || ownership.IsKept(live), nil
	if live, err = w.authorize(ctx, req, live); err != nil {
		return unchanged(live), err
	}
	if err := w.track(ctx, req); err != nil {
		return unchanged(live), err
	}
	d, err := w.prepare(ctx, req, live)
	if errors.Is(err, kinds.ErrDone) {
		return unchanged(live), nil
	} else if err != nil {
		return unchanged(live), err
	}

	isUpToDate := d.isUpToDate()
	switch {
	case req.Mode.IsChild() && live.GetDeletionTimestamp() != nil: // It is made again once it is gone.
		return Outcome{Before: live, Live: live, IsOutdated: !isUpToDate}, nil
	case isUpToDate && d.heldBack == nil:
		return d.outcome(), w.forgetReplaced(ctx, req)
	}
	proposal := d.proposal()
	proposal.Differences = d.differences
	if err := req.Gate.ask(ctx, proposal); err != nil || isUpToDate {
		return d.outcome(), cmp.Or(err, d.heldBack)
	}
	if !d.isRepair() { // A repair waits for no other child.
		if err := d.checkDependencies(); err != nil {
			d.previewForDiff(ctx)
			return d.outcome(), err
		}
	}

	if err = cmp.Or(d.takeFields(ctx), w.returnOthersFields(d)); err == nil {
		err = d.apply(ctx)
	}
	if failure.ReasonOf(err) == failure.Invalid { // The fault may be in other managers' fields.
		err = d.applyWithoutCulprits(ctx, err)
	}
	if isImmutable(err) && d.mayReplace() {
		return w.replace(ctx, d)
	}
	if err == nil {
		w.followParent(req, d.applied)
		err = cmp.Or(w.forgetReplaced(ctx, req), d.heldBack)
	}
	return d.outcome(), err
}
