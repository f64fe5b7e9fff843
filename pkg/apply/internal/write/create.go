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
func (e *Engine) create(ctx context.Context, req Request) (Outcome, error) {
	d, err := e.prepare(ctx, req, nil, e)
	if errors.Is(err, kinds.ErrDone) {
		return Outcome{}, nil
	} else if err != nil {
		return Outcome{}, err
	}
	if err := cmp.Or(d.checkDependencies(), req.CreateWaitsFor); err != nil {
		return Outcome{}, err
	}
	// The garbage collector may delete a child before the cache learns that the parent is being deleted.
	if _, err := e.LatestParent(ctx); err != nil {
		return Outcome{}, err
	}
	if err := e.track(ctx, req); err != nil {
		return Outcome{}, err
	}
	if err := e.restoreOthersFields(ctx, d); err != nil {
		return Outcome{}, err
	}
	if err := e.restoreReplicas(ctx, d); err != nil {
		return Outcome{}, err
	}

	guarded := d.Desired.DeepCopy()
	guarded.SetResourceVersion("1") // No object has this resourceVersion, so the apply can create an object but not change one.
	created, err := e.Server.Do(ctx, d.Object, server.Apply{Object: guarded, Force: req.Force})
	if err == nil {
		hasFieldsToGiveUp := e.Policy.Note(e.othersFieldsKey(req)) != "" || d.sendsIgnored()
		return Outcome{Live: created, IsWritten: true, IsProvisional: hasFieldsToGiveUp}, nil
	}

	// The server merges before it checks the precondition, so an object that exists shows in several ways.
	reason, refusesGuard := failure.ReasonOf(err), server.IsAboutResourceVersion(err)
	if !refusesGuard && reason != failure.Stale && reason != failure.Conflict && !server.IsVersionError(err) {
		return Outcome{}, err
	}
	switch live, err := e.Server.Get(ctx, req.Target); {
	case err != nil:
		return Outcome{}, err
	case live != nil || !refusesGuard:
		return unchanged(live), failure.ErrChanged
	}
	// Without force, the apply takes no field from an object that someone made just now.
	created, err = e.Server.Do(ctx, d.Object, server.Apply{Object: d.Desired})
	return Outcome{Live: created, IsWritten: err == nil}, err
}
