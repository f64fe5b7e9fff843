package write

import (
	"context"
	"maps"

	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// followParent keeps the Engine's parent as our last write left it, also for the next reconcile.
func (e *Engine) followParent(req Request, written client.Object) {
	if req.Mode == ownership.Itself && written != nil && !e.Server.IsDryRun() {
		e.Policy.Parent = written
		e.Written.set(written)
	}
}

// LatestParent returns the parent as the API server has it. It fails if the parent is being deleted.
func (e *Engine) LatestParent(ctx context.Context) (client.Object, error) {
	if e.IsNewParent {
		return e.Policy.Parent, nil
	}
	return e.Server.Parent(ctx, e.Policy.Parent)
}

// ForgetParent has the next call of LatestParent ask the API server.
func (e *Engine) ForgetParent() {
	e.IsNewParent = false
	e.Server.ForgetParent()
}

// PatchParent changes the parent's metadata, under optimistic lock.
func (e *Engine) PatchParent(ctx context.Context, patch server.PatchMetadata) error {
	return e.patchParent(ctx, patch, func(*change.Change) {})
}

func (e *Engine) patchParent(ctx context.Context, patch server.PatchMetadata, setOwners func(*change.Change)) error {
	t, err := server.TargetOf(e.Policy.Scheme, e.Policy.Parent)
	if err != nil {
		return err
	}
	live, err := e.withManagedFields(ctx, t, e.Policy.Parent)
	if err != nil {
		return err
	}
	req := Request{Target: t, Mode: ownership.Itself}
	c, err := change.New(e.Server, e.object(req, live), req.Blank())
	if err != nil {
		return err
	}
	setOwners(c)
	patched, err := c.PatchMetadata(ctx, patch)
	if err != nil || e.Server.IsDryRun() {
		return err
	}
	e.followParent(req, patched)
	maps.Copy(e.Policy.Notes, patch.Annotations)
	maps.DeleteFunc(e.Policy.Notes, func(_, value string) bool { return value == "" })
	logf.FromContext(ctx).Info("Configured metadata", "object", t.String())
	return nil
}
