package apply

import (
	"context"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// AddFinalizer adds a finalizer to the parent, unless it is there or the parent is being deleted.
func (w *Writer) AddFinalizer(ctx context.Context, finalizer string) error {
	parent := w.write.Policy.Parent
	if slices.Contains(parent.GetFinalizers(), finalizer) || parent.GetDeletionTimestamp() != nil {
		return nil
	}
	return w.setFinalizers(ctx, append(slices.Clone(parent.GetFinalizers()), finalizer))
}

// RemoveFinalizer removes a finalizer from the parent, whichever manager added it.
func (w *Writer) RemoveFinalizer(ctx context.Context, finalizer string) error {
	finalizers := w.write.Policy.Parent.GetFinalizers()
	if !slices.Contains(finalizers, finalizer) {
		return nil
	}
	return w.setFinalizers(ctx, slices.DeleteFunc(slices.Clone(finalizers), func(name string) bool { return name == finalizer }))
}

func (w *Writer) setFinalizers(ctx context.Context, finalizers []string) error {
	return w.parentError(ctx, w.write.PatchParent(ctx, server.PatchMetadata{Finalizers: &finalizers}))
}

// parentError names the parent in the failure of a change to its metadata. It returns nil for nil.
func (w *Writer) parentError(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	e := w.ledger.enter(w.parent)
	e.isParent = true
	return w.fail(ctx, e, err)
}
