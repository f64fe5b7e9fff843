package write

import (
	"context"
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// track lists an object on the parent before it is written, if the garbage collector knows nothing of it.
func (w *Engine) track(ctx context.Context, req Request) error {
	if req.Mode != ownership.ByLabel && req.Mode != ownership.FieldsOnly {
		return nil
	}
	item := ownership.Item{
		APIVersion: req.GVK.GroupVersion().String(), Kind: req.GVK.Kind, Namespace: req.Namespace, Name: req.Name,
		FieldsOnly: req.Mode == ownership.FieldsOnly,
	}
	if holdsData := kinds.Of(req.GVK).HoldsData; req.Mode == ownership.ByLabel && req.Retain && !holdsData {
		item.WhenDeleted = ownership.Retain
	} else if req.Mode == ownership.ByLabel && !req.Retain && holdsData {
		item.WhenDeleted = ownership.Delete
	}
	items := w.Policy.Inventory()
	if isTracked, err := w.isTracking(ctx); err != nil || isTracked && slices.Contains(items, item) {
		return err
	}
	return needsNote(w.SetInventory(ctx, append(slices.DeleteFunc(items, item.IsSameObject), item)))
}

// isTracking reports whether the parent has all that SetInventory gives it.
func (w *Engine) isTracking(ctx context.Context) (bool, error) {
	if !slices.Contains(w.Policy.Parent.GetFinalizers(), w.Policy.Finalizer()) {
		return false, nil
	}
	check, err := w.orphanCheck(ctx)
	return check.Equals(armedCheck), err
}

// SetInventory gives the parent these items, and a finalizer if there are any.
func (w *Engine) SetInventory(ctx context.Context, items []ownership.Item) error {
	finalizers := slices.DeleteFunc(slices.Clone(w.Policy.Parent.GetFinalizers()), func(name string) bool { return name == w.Policy.Finalizer() })
	annotations := map[string]string{w.Policy.InventoryAnnotation(): "", w.Policy.OrphanCheckAnnotation(): ""}
	if len(items) > 0 {
		text, _ := json.Marshal(items) // This cannot fail for strings.
		finalizers, annotations[w.Policy.InventoryAnnotation()] = append(finalizers, w.Policy.Finalizer()), string(text)
	}
	return w.patchParent(ctx, server.PatchMetadata{Finalizers: &finalizers, Annotations: annotations}, func(c *change.Change) {
		w.setOrphanCheck(c, len(items) > 0)
	})
}

// RestoreNotes puts back the annotations, and the finalizer, that only the status still records.
func (w *Engine) RestoreNotes(ctx context.Context) error {
	var lost map[string]string
	for key, value := range w.Policy.Notes {
		if w.Policy.Parent.GetAnnotations()[key] == "" && w.Policy.Parent.GetDeletionTimestamp() == nil {
			lost = labels.Merge(lost, labels.Set{key: value})
		}
	}
	if key := w.Policy.NamespaceAnnotation(); w.Policy.LacksNamespaceNote() && w.Policy.Parent.GetDeletionTimestamp() == nil {
		lost = labels.Merge(lost, labels.Set{key: w.Policy.FirstNamespace()})
	}
	if lost == nil {
		return nil
	} else if lost[w.Policy.InventoryAnnotation()] != "" {
		if err := w.SetInventory(ctx, w.Policy.Inventory()); err != nil || len(lost) == 1 {
			return err
		}
	}
	return w.PatchParent(ctx, server.PatchMetadata{Annotations: lost})
}
