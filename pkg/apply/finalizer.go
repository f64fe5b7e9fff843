package apply

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

// AddFinalizer adds a finalizer to the parent, unless it is there or the parent is being deleted.
func (w *Writer) AddFinalizer(ctx context.Context, finalizer string) error {
	if controllerutil.ContainsFinalizer(w.parent, finalizer) || w.parent.GetDeletionTimestamp() != nil {
		return nil
	}
	return w.patchFinalizers(ctx, func(parent client.Object) { controllerutil.AddFinalizer(parent, finalizer) })
}

// RemoveFinalizer removes a finalizer from the parent, whichever manager added it.
func (w *Writer) RemoveFinalizer(ctx context.Context, finalizer string) error {
	if !controllerutil.ContainsFinalizer(w.parent, finalizer) {
		return nil
	}
	return w.patchFinalizers(ctx, func(parent client.Object) { controllerutil.RemoveFinalizer(parent, finalizer) })
}

// patchFinalizers sends the metadata alone. An Update would make us an owner of the spec,
// and an Apply cannot remove a finalizer that another manager also owns.
func (w *Writer) patchFinalizers(ctx context.Context, change func(client.Object)) error {
	name, err := w.parentTarget()
	if err != nil {
		return err
	}
	req := &request{target: name, isParent: true, live: w.parent, content: name.blank()}
	if err := w.preserveOwners(ctx, req); err != nil {
		return w.failed(ctx, req, err)
	}
	parent := req.live.DeepCopyObject().(client.Object)
	change(parent)
	patch := client.MergeFromWithOptions(req.live, client.MergeFromWithOptimisticLock{})
	if err := w.patch(ctx, parent, patch); err != nil {
		return w.failed(ctx, req, err)
	}
	w.parent = parent
	return nil
}

// preserveOwners mends managedFields that a patch would otherwise erase.
func (w *Writer) preserveOwners(ctx context.Context, req *request) error {
	p, err := w.newPlan(ctx, req)
	if err != nil {
		return err
	}
	return w.commit(ctx, p)
}
