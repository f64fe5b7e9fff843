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
func (e *Engine) track(ctx context.Context, req Request) error {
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
	items := e.Policy.Inventory()
	if isTracked, err := e.isTracking(ctx); err != nil || isTracked && slices.Contains(items, item) {
		return err
	}
	return needsNote(e.SetInventory(ctx, append(slices.DeleteFunc(items, item.IsSameObject), item)))
}

// isTracking reports whether the parent has all that SetInventory gives it.
func (e *Engine) isTracking(ctx context.Context) (bool, error) {
	if !slices.Contains(e.Policy.Parent.GetFinalizers(), e.Policy.Finalizer()) {
		return false, nil
	}
	check, err := e.orphanCheck(ctx)
	return check.Equals(armedCheck), err
}

// SetInventory gives the parent these items, and a finalizer if there are any.
func (e *Engine) SetInventory(ctx context.Context, items []ownership.Item) error {
	finalizers := slices.DeleteFunc(slices.Clone(e.Policy.Parent.GetFinalizers()), func(name string) bool { return name == e.Policy.Finalizer() })
	annotations := map[string]string{e.Policy.InventoryAnnotation(): "", e.Policy.OrphanCheckAnnotation(): ""}
	if len(items) > 0 {
		text, _ := json.Marshal(items) // This cannot fail for strings.
		finalizers, annotations[e.Policy.InventoryAnnotation()] = append(finalizers, e.Policy.Finalizer()), string(text)
	}
	return e.patchParent(ctx, server.PatchMetadata{Finalizers: &finalizers, Annotations: annotations}, func(c *change.Change) {
		e.setOrphanCheck(c, len(items) > 0)
	})
}

// RestoreNotes puts back the annotations, and the finalizer, that only the status still records.
func (e *Engine) RestoreNotes(ctx context.Context) error {
	var lost map[string]string
	for key, value := range e.Policy.Notes {
		if e.Policy.Parent.GetAnnotations()[key] == "" && e.Policy.Parent.GetDeletionTimestamp() == nil {
			lost = labels.Merge(lost, labels.Set{key: value})
		}
	}
	if key := e.Policy.NamespaceAnnotation(); e.Policy.LacksNamespaceNote() && e.Policy.Parent.GetDeletionTimestamp() == nil {
		lost = labels.Merge(lost, labels.Set{key: e.Policy.FirstNamespace()})
	}
	if lost == nil {
		return nil
	} else if lost[e.Policy.InventoryAnnotation()] != "" {
		if err := e.SetInventory(ctx, e.Policy.Inventory()); err != nil || len(lost) == 1 {
			return err
		}
	}
	return e.PatchParent(ctx, server.PatchMetadata{Annotations: lost})
}
