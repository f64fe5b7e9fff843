package write

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// Gate is asked before each write. Its error is returned in place of the write. A nil Gate allows all.
type Gate func(context.Context, Proposal) error

// Proposal is a write that is about to be made.
type Proposal struct {
	Purpose Purpose
	// Live is nil for an object that does not exist.
	Live         client.Object
	RestartsPods bool
	// CheckMissing, for a Creation or a Run, fails if the object exists out of the cache's sight. A Gate returns that error.
	CheckMissing func(context.Context) error
	// Differences tries an Adoption, and returns a sentence for each value that it would change.
	Differences func(context.Context) ([]string, error)
}

// Purpose is why an object is written.
type Purpose int

const (
	// Repair undoes what someone else has changed.
	Repair Purpose = iota
	// Creation makes a child that is missing.
	Creation
	// Run makes a Job. A Gate may answer with ErrHasRun.
	Run
	// Update brings an object to a new desired state.
	Update
	// Adoption makes a child of an object that someone else has made.
	Adoption
	// Removal deletes a child, or withdraws fields.
	Removal
)

// ErrHasRun has a Job noted as complete, and not made.
var ErrHasRun = errors.New("has run already")

func (g Gate) ask(ctx context.Context, p Proposal) error {
	if g == nil {
		return nil
	}
	return g(ctx, p)
}

func (d *draft) proposal() Proposal {
	switch {
	case d.Live == nil && d.kind.RunsOnce:
		return Proposal{Purpose: Run, RestartsPods: true}
	case d.Live == nil:
		return Proposal{Purpose: Creation}
	case d.req.Mode.IsChild() && d.isOffered():
		return Proposal{Purpose: Adoption, Live: d.Live}
	// A Secret's values are in no fingerprint. If someone else had changed one, we would no longer own it.
	case d.heldBack == nil && (d.isRepair() || d.hasFingerprint() && !d.StoredOwners.OwnsExactly(d.Us(), d.Desired.Object, d.Stored)):
		return Proposal{Purpose: Repair, Live: d.Live}
	}
	return Proposal{Purpose: Update, Live: d.Live, RestartsPods: d.restartsPods()}
}

// restartsPods is true in doubt, as for a custom resource, whose controller may do anything with a change.
func (d *draft) restartsPods() bool {
	own, _ := d.StoredOwners.Split(d.Us())
	dropped := managedfields.Filter(managedfields.Within(own, templatePath).Leaves(), func(path fieldpath.Path) bool {
		return content.At(d.Desired.Object, path) == nil
	})
	return !d.req.IsBuiltin || d.heldBack != nil || !dropped.Empty() ||
		!content.Contains(content.At(d.Stored, templatePath), content.At(d.Desired.Object, templatePath))
}
