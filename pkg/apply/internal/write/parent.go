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

// followParent keeps the Engine's parent as our last write left it.
func (w *Engine) followParent(req Request, written client.Object) {
	if req.Mode == ownership.Itself && written != nil && !w.Server.IsDryRun() {
		w.Policy.Parent = written
	}
}

// LatestParent returns the parent as the API server has it. It fails if the parent is being deleted.
func (w *Engine) LatestParent(ctx context.Context) (client.Object, error) {
	if w.IsNewParent {
		return w.Policy.Parent, nil
	}
	return w.Server.Parent(ctx, w.Policy.Parent)
}

// PatchParent changes the parent's metadata, under optimistic lock.
func (w *Engine) PatchParent(ctx context.Context, patch server.PatchMetadata) error {
	return w.patchParent(ctx, patch, func(*change.Change) {})
}

func (w *Engine) patchParent(ctx context.Context, patch server.PatchMetadata, setOwners func(*change.Change)) error {
	t, err := server.TargetOf(w.Policy.Scheme, w.Policy.Parent)
	if err != nil {
		return err
	}
	live, err := w.withManagedFields(ctx, t, w.Policy.Parent)
	if err != nil {
		return err
	}
	req := Request{Target: t, Mode: ownership.Itself}
	c, err := change.New(w.Server, w.object(req, live), req.Blank())
	if err != nil {
		return err
	}
	setOwners(c)
	patched, err := c.PatchMetadata(ctx, patch)
	if err != nil || w.Server.IsDryRun() {
		return err
	}
	w.followParent(req, patched)
	maps.Copy(w.Policy.Notes, patch.Annotations)
	maps.DeleteFunc(w.Policy.Notes, func(_, value string) bool { return value == "" })
	logf.FromContext(ctx).Info("Configured metadata", "object", t.String())
	return nil
}
