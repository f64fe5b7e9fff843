package write

import (
	"cmp"
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// followParent keeps the Writer's parent as our last write left it.
func (w *Writer) followParent(req Request, written client.Object) {
	if req.Mode == ownership.Itself && written != nil && !w.Server.IsDryRun() {
		w.Policy.Parent = written
	}
}

// latestParent fails if the parent is being deleted.
func (w *Writer) latestParent(ctx context.Context) (client.Object, error) {
	if w.IsNewParent {
		return w.Policy.Parent, nil
	}
	return w.Server.Parent(ctx, w.Policy.Parent)
}

// PatchParent changes the parent's metadata, under optimistic lock.
func (w *Writer) PatchParent(ctx context.Context, patch server.PatchMetadata) error {
	t, err := server.TargetOf(w.Policy.Scheme, w.Policy.Parent)
	if err != nil {
		return err
	}
	live, err := w.withManagedFields(ctx, t, w.Policy.Parent)
	if err != nil {
		return err
	}
	req := Request{Target: t, Mode: ownership.Itself}
	d, err := w.newDraft(req, live)
	if err != nil {
		return err
	}
	patched, err := d.PatchMetadata(ctx, patch)
	if w.followParent(req, patched); err == nil && !w.Server.IsDryRun() {
		logf.FromContext(ctx).Info("Configured metadata", "object", t.String())
	}
	return err
}

// Note implements [kinds.Notes].
func (w *Writer) Note(key string) string { return w.Policy.Parent.GetAnnotations()[key] }

// LatestNote implements [kinds.Notes].
func (w *Writer) LatestNote(ctx context.Context, key string) (string, error) {
	parent, err := w.latestParent(ctx)
	if err != nil {
		return "", err
	}
	return cmp.Or(w.Note(key), parent.GetAnnotations()[key]), nil
}

// SetNote implements [kinds.Notes].
func (w *Writer) SetNote(ctx context.Context, key, value string) error {
	if w.Note(key) == value {
		return nil
	}
	return needsNote(w.PatchParent(ctx, server.PatchMetadata{Annotations: map[string]string{key: value}}))
}

func needsNote(err error) error {
	if apierrors.IsForbidden(err) {
		return fmt.Errorf("needs a note on the parent: %w", err)
	}
	return err
}
