package apply

import (
	"context"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// AddFinalizer adds a finalizer to the parent, unless it is there or the parent is being deleted.
func (w *Writer) AddFinalizer(ctx context.Context, finalizer string) error {
	parent := w.engine.Policy.Parent
	if slices.Contains(parent.GetFinalizers(), finalizer) || parent.GetDeletionTimestamp() != nil {
		return nil
	}
	return w.setFinalizers(ctx, append(slices.Clone(parent.GetFinalizers()), finalizer))
}

// RemoveFinalizer removes a finalizer from the parent, whichever manager added it.
func (w *Writer) RemoveFinalizer(ctx context.Context, finalizer string) error {
	finalizers := w.engine.Policy.Parent.GetFinalizers()
	if !slices.Contains(finalizers, finalizer) {
		return nil
	}
	return w.setFinalizers(ctx, slices.DeleteFunc(slices.Clone(finalizers), func(name string) bool { return name == finalizer }))
}

func (w *Writer) setFinalizers(ctx context.Context, finalizers []string) error {
	return w.parentError(w.engine.PatchParent(ctx, server.PatchMetadata{Finalizers: &finalizers}))
}

// Finalize completes the deletion of a parent. It deletes the children that have the option [OwnByLabel] and are not retained,
// withdraws the fields that have [FieldsOnly], and removes the finalizer that those options added.
// It does nothing for a parent that has no such finalizer, or is not being deleted.
func (w *Writer) Finalize(ctx context.Context) error {
	policy := w.engine.Policy
	if policy.Parent.GetDeletionTimestamp() == nil || !slices.Contains(policy.Parent.GetFinalizers(), policy.Finalizer()) {
		return nil
	}
	isOrphaning, err := w.engine.IsOrphaning(ctx)
	if err != nil {
		return err
	}
	if !isOrphaning {
		w.observeItems(ctx, func(item ownership.Item) bool { return !isRetained(item) })
		items := w.ledger.all(func(c *child) bool { return c.intent == unwanted })
		w.decide(items)
		w.remove(ctx, items)
		if err := w.report(ctx, items); err != nil {
			return err
		}
	}
	return w.parentError(w.engine.SetInventory(ctx, nil))
}
