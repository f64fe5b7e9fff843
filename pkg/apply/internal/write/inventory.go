package write

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// track lists an object on the parent before it is written, if the garbage collector knows nothing of it.
func (w *Writer) track(ctx context.Context, req Request) error {
	if req.Mode != ownership.ByLabel && req.Mode != ownership.FieldsOnly {
		return nil
	}
	item := ownership.Item{
		APIVersion: req.GVK.GroupVersion().String(), Kind: req.GVK.Kind, Namespace: req.Namespace, Name: req.Name,
		FieldsOnly: req.Mode == ownership.FieldsOnly,
	}
	items := w.Policy.Inventory()
	if slices.Contains(items, item) && slices.Contains(w.Policy.Parent.GetFinalizers(), w.Policy.Finalizer()) {
		return nil
	}
	return needsNote(w.SetInventory(ctx, append(slices.DeleteFunc(items, item.IsSameObject), item)))
}

// SetInventory gives the parent these items, and a finalizer if there are any.
func (w *Writer) SetInventory(ctx context.Context, items []ownership.Item) error {
	finalizers := slices.DeleteFunc(slices.Clone(w.Policy.Parent.GetFinalizers()), func(name string) bool { return name == w.Policy.Finalizer() })
	annotations := map[string]string{w.Policy.InventoryAnnotation(): "", w.Policy.OrphanCheckAnnotation(): ""}
	if len(items) > 0 {
		text, _ := json.Marshal(items) // This cannot fail for strings.
		finalizers, annotations = append(finalizers, w.Policy.Finalizer()), map[string]string{w.Policy.InventoryAnnotation(): string(text)}
	}
	return w.PatchParent(ctx, server.PatchMetadata{Finalizers: &finalizers, Annotations: annotations})
}
