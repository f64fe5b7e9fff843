package write

import (
	"cmp"
	"context"
	"errors"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// create never changes an object that exists.
func (w *Engine) create(ctx context.Context, req Request) (Outcome, error) {
	d, err := w.prepare(ctx, req, nil, w)
	if errors.Is(err, kinds.ErrDone) {
		return Outcome{}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	if err := cmp.Or(d.checkDependencies(), req.CreateWaitsFor); err != nil {
		return Outcome{}, err
	}
	// The garbage collector may delete a child before the cache learns that the parent is being deleted.
	if _, err := w.LatestParent(ctx); err != nil {
		return Outcome{}, err
	}
	if err := w.track(ctx, req); err != nil {
		return Outcome{}, err
	}
	if err := w.restoreReplicas(ctx, d); err != nil {
		return Outcome{}, err
	}
	if err := w.restoreOthersFields(ctx, d); err != nil {
		return Outcome{}, err
	}

	guarded := d.Desired.DeepCopy()
	guarded.SetResourceVersion("1") // No object has this resourceVersion, so the apply can create an object but not change one.
	created, err := w.Server.Do(ctx, d.Object, server.Apply{Object: guarded, Force: req.Force})
	if err == nil {
		return Outcome{Live: created, IsWritten: true, IsProvisional: w.Policy.Note(w.othersFieldsKey(req)) != ""}, nil
	}

	// The server merges before it checks the precondition, so an object that exists shows in several ways.
	reason, refusesGuard := failure.ReasonOf(err), server.IsAboutResourceVersion(err)
	if !refusesGuard && reason != failure.Stale && reason != failure.Conflict && !server.IsVersionError(err) {
		return Outcome{}, err
	}
	switch live, err := w.Server.Get(ctx, req.Target); {
	case err != nil:
		return Outcome{}, err
	case live != nil || !refusesGuard:
		return unchanged(live), failure.ErrChanged
	}
	// Without force, the apply takes no field from an object that someone made just now.
	created, err = w.Server.Do(ctx, d.Object, server.Apply{Object: d.Desired})
	return Outcome{Live: created, IsWritten: err == nil}, err
}
