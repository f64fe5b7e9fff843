package apply

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// Finalize completes the deletion of a parent. It deletes the children that have the option [OwnByLabel] and are not retained,
// withdraws the fields that have [FieldsOnly], and removes the finalizer that those options added.
// It does nothing for a parent that has no such finalizer, or is not being deleted.
func (w *Writer) Finalize(ctx context.Context) error {
	policy := w.write.Policy
	if policy.Parent.GetDeletionTimestamp() == nil || !slices.Contains(policy.Parent.GetFinalizers(), policy.Finalizer()) {
		return nil
	}
	isOrphaning, err := w.write.IsOrphaning(ctx)
	if err == nil && !isOrphaning {
		_, err = w.removeItems(ctx, func(item ownership.Item) bool {
			return !isRetained(item)
		})
	}
	if err != nil {
		return err
	}
	return w.parentError(ctx, w.write.SetInventory(ctx, nil))
}

func isRetained(item ownership.Item) bool {
	if item.WhenDeleted == "" {
		return !item.FieldsOnly && kinds.Of(item.GroupVersionKind()).HoldsData
	}
	return item.WhenDeleted == ownership.Retain
}

// pruneInventory removes the items that are no longer wanted: fields on any object, and children of the given kinds.
func (w *Writer) pruneInventory(ctx context.Context, pruned []schema.GroupVersionKind) error {
	left, err := w.removeItems(ctx, func(item ownership.Item) bool {
		t := write.TargetOfItem(item)
		return !w.ledger.isWanted(t) && (item.FieldsOnly ||
			slices.ContainsFunc(pruned, func(gvk schema.GroupVersionKind) bool { return gvk.GroupKind() == t.GVK.GroupKind() }))
	})
	if len(left) == len(w.write.Policy.Inventory()) {
		return err
	}
	return errors.Join(err, w.parentError(ctx, w.write.SetInventory(ctx, left)))
}

// removeItems returns the items that it did not select, or could not remove.
func (w *Writer) removeItems(ctx context.Context, isSelected func(ownership.Item) bool) (left []ownership.Item, err error) {
	for _, item := range w.write.Policy.Inventory() {
		if !isSelected(item) {
			left = append(left, item)
		} else if itemErr := w.removeItem(ctx, item); itemErr != nil {
			left, err = append(left, item), errors.Join(err, ignorePutOff(itemErr))
		}
	}
	return left, err
}

func (w *Writer) removeItem(ctx context.Context, item ownership.Item) error {
	req := write.Request{Target: write.TargetOfItem(item), Mode: ownership.ByLabel, Retain: isRetained(item)}
	if item.FieldsOnly {
		req.Mode = ownership.FieldsOnly
	}
	live, err := w.getAtAnyVersion(ctx, &req)
	if err != nil {
		return w.fail(ctx, w.ledger.enter(req.Target), err)
	} else if live == nil {
		return nil
	}
	return w.remove(ctx, req, live)
}

// getAtAnyVersion changes the request's version if the one that was noted is no longer served.
func (w *Writer) getAtAnyVersion(ctx context.Context, req *write.Request) (live client.Object, err error) {
	get := func() (live client.Object, err error) {
		if req.Kind, err = w.server.Describe(req.GVK); err != nil {
			return nil, err
		}
		return w.server.Get(ctx, req.Target)
	}
	if live, err = get(); !server.IsMissingKind(err) {
		return live, err
	}
	versions, err := w.server.Versions(req.GVK.GroupKind())
	for _, req.GVK.Version = range versions {
		if live, err := get(); !server.IsMissingKind(err) {
			return live, err
		}
	}
	return nil, err
}
