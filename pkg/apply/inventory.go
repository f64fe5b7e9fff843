package apply

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// The inventory lists, on the parent, the objects that the garbage collector knows nothing of.

// observeItems enters the selected items that are not wanted.
func (w *Writer) observeItems(ctx context.Context, isSelected func(ownership.Item) bool) {
	for _, item := range w.engine.Policy.Inventory() {
		req := write.Request{Target: write.TargetOfItem(item), Mode: ownership.ByLabel, Retain: isRetained(item)}
		if item.FieldsOnly {
			req.Mode = ownership.FieldsOnly
		}
		isFinalizing := w.engine.Policy.Parent.GetDeletionTimestamp() != nil
		if !isSelected(item) || !isFinalizing && w.ledger.isAccountedFor(req.Target) {
			continue
		}
		live, err := w.readItem(ctx, &req)
		switch {
		case err != nil:
			w.fail(w.enterUnwanted(req), err)
		case live == nil:
			w.enterUnwanted(req).outcome = succeeded
		default:
			w.observeRemoval(ctx, req, live)
		}
	}
}

// readItem prefers the cache for a retained child, which stays in the inventory and so is read in each reconcile.
func (w *Writer) readItem(ctx context.Context, req *write.Request) (client.Object, error) {
	if req.Retain {
		if cached, err := w.server.Read(ctx, req.Target, ""); err == nil && cached != nil {
			return cached, nil
		}
	}
	return w.getAtAnyVersion(ctx, req)
}

func isRetained(item ownership.Item) bool {
	if item.WhenDeleted == "" {
		return !item.FieldsOnly && kinds.Of(item.GroupVersionKind()).HoldsData
	}
	return item.WhenDeleted == ownership.Retain
}

// shortenInventory drops the items that this reconcile has removed, or found to be gone.
func (w *Writer) shortenInventory(ctx context.Context) error {
	items := w.engine.Policy.Inventory()
	left := slices.DeleteFunc(slices.Clone(items), func(item ownership.Item) bool {
		c := w.ledger.find(w.ledger.idOf(write.TargetOfItem(item)))
		return c != nil && c.intent == unwanted && c.outcome == succeeded
	})
	if len(left) == len(items) {
		return nil
	}
	return w.parentError(w.engine.SetInventory(ctx, left))
}
