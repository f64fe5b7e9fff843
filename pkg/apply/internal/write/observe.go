package write

import (
	"cmp"
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Plan is what an object needs. Its Outcome holds if nothing is written.
type Plan struct {
	Outcome
	Need decide.Need
	// RestartsPods is true for a change that does, or may.
	RestartsPods bool

	// notes is nil if the last reconcile has already brought the parent's notes on this object up to date.
	notes *plannedNotes
	draft *draft
}

// Observe finds what an object needs. It may read and make dry runs, and it writes nothing.
func (e *Engine) Observe(ctx context.Context, req Request) (Plan, error) {
	cached, err := e.read(ctx, req)
	if err != nil || req.Last.holdsFor(cached) {
		return Plan{Outcome: Outcome{Before: cached, Live: cached, Notice: req.Last.Notice}}, cmp.Or(err, req.Last.Rejection)
	}
	plan, err := e.plan(ctx, req, cached)
	if err != nil || plan.Need == decide.Nothing || !req.Mode.IsChild() {
		return plan, err
	}

	if cached == nil && e.IsNewParent && e.Server.IsKnownMissing(ctx, req.Target) {
		return plan, nil
	}
	// The cache may not show a hold yet, and it never shows an object that someone else has made.
	live, err := e.Server.Get(ctx, req.Target)
	switch {
	case err != nil:
		return Plan{Outcome: plan.Outcome}, err
	case server.VersionOf(live) == server.VersionOf(cached):
		return plan, nil
	case req.WasRead:
		return Plan{Outcome: unchanged(live)}, failure.ErrChanged
	}
	return e.plan(ctx, req, live)
}

// plan takes nil for an object that does not exist.
func (e *Engine) plan(ctx context.Context, req Request, live client.Object) (Plan, error) {
	if live == nil && !req.Mode.IsChild() {
		return Plan{}, failure.Errorf(failure.Waiting, "does not exist, and is not the operator's to make")
	}
	var err error
	if live != nil {
		req.Retain = req.Retain || ownership.IsKept(live)
		if live, err = e.authorize(ctx, req, live); err != nil {
			return Plan{Outcome: unchanged(live)}, err
		}
	}
	notes := &plannedNotes{Engine: e}
	d, err := e.prepare(ctx, req, live, notes)
	if errors.Is(err, kinds.ErrDone) {
		return Plan{Outcome: unchanged(live), notes: notes}, nil
	}
	if err != nil {
		return Plan{Outcome: unchanged(live)}, err
	}

	plan := Plan{Need: d.need(), notes: notes, draft: d}
	plan.Outcome = d.outcome()
	if live != nil && req.Mode.IsChild() && live.GetDeletionTimestamp() != nil { // It is made again once it is gone.
		return Plan{Outcome: Outcome{Before: live, Live: live, IsOutdated: plan.Need != decide.Nothing}}, nil
	}
	plan.RestartsPods = plan.Need == decide.Run || plan.Need == decide.Change && d.restartsPods()
	return plan, nil
}

func (d *draft) need() decide.Need {
	switch {
	case d.Live == nil && d.kind.RunsOnce:
		return decide.Run
	case d.Live == nil:
		return decide.Creation
	case d.isUpToDate():
		return decide.Nothing
	case d.req.Mode.IsChild() && d.isOffered():
		return decide.Adoption
	case d.isRepair() || d.isRestored:
		return decide.Repair
	}
	// A Secret's values are in no fingerprint. If we still own them all, it is the desired state that has changed.
	if d.hasFingerprint() && !d.StoredOwners.OwnsExactly(d.Us(), d.Desired.Object, d.Stored) {
		return decide.Repair
	}
	return decide.Change
}

// restartsPods is true in doubt, as for a custom resource, whose controller may do anything with a change.
func (d *draft) restartsPods() bool {
	if !d.req.IsBuiltin {
		return true
	}
	own, _ := d.StoredOwners.Split(d.Us())
	own = own.Union(d.interimFields())
	dropped := managedfields.Filter(managedfields.Within(own, templatePath).Leaves(), func(path fieldpath.Path) bool {
		return content.At(d.Desired.Object, path) == nil
	})
	return !dropped.Empty() || !content.Contains(content.At(d.Stored, templatePath), content.At(d.Desired.Object, templatePath))
}
