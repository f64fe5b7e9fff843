package apply

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// Finalize lets a parent go that is being deleted. It deletes the children that have the option [OwnByLabel],
// withdraws the fields that have [FieldsOnly], and removes the finalizer that those options added.
// It does nothing for a parent that has no such finalizer, or is not being deleted.
func (w *Writer) Finalize(ctx context.Context) error {
	parent := w.policy.Parent
	if parent.GetDeletionTimestamp() == nil || !slices.Contains(parent.GetFinalizers(), w.policy.Finalizer()) {
		return nil
	}
	isOrphaning, err := w.isOrphaning(ctx)
	if err == nil && !isOrphaning {
		_, err = w.removeItems(ctx, func(target, ownership.Item) bool { return true })
	}
	if err != nil {
		return err
	}
	return w.setMetadata(ctx, plan.SetInventory(w.policy, nil))
}

// pruneInventory removes the items that are no longer wanted: fields on any object, and children of the given kinds.
func (w *Writer) pruneInventory(ctx context.Context, kinds []schema.GroupKind) error {
	kept, err := w.removeItems(ctx, func(t target, item ownership.Item) bool {
		return !slices.Contains(w.wanted, t.id(w.policy.Manager)) && (item.FieldsOnly || slices.Contains(kinds, t.gvk.GroupKind()))
	})
	if len(kept) == len(w.policy.Inventory()) {
		return err
	}
	return errors.Join(err, w.setMetadata(ctx, plan.SetInventory(w.policy, kept)))
}

// removeItems returns the items that it did not select, or could not remove.
func (w *Writer) removeItems(ctx context.Context, isSelected func(target, ownership.Item) bool) (kept []ownership.Item, err error) {
	for _, item := range w.policy.Inventory() {
		t := targetOfItem(item)
		if !isSelected(t, item) {
			kept = append(kept, item)
		} else if itemErr := w.removeItem(ctx, t, item.FieldsOnly); itemErr != nil {
			kept, err = append(kept, item), errors.Join(err, itemErr)
		}
	}
	return kept, err
}

func (w *Writer) removeItem(ctx context.Context, t target, isFieldsOnly bool) (err error) {
	req, planner := request{target: t, mode: ownership.ByLabel}, plan.Prune
	if isFieldsOnly {
		req.mode, planner = ownership.FieldsOnly, plan.Withdraw
	}
	var live client.Object
	if req.kind, err = w.reader.describe(t.gvk); err == nil {
		live, err = w.reader.getUncached(ctx, t)
	}
	if err != nil && !isMissingKind(err) {
		return w.recordFailure(ctx, req, nil, err)
	} else if live == nil {
		return nil
	}
	return w.remove(ctx, req, live, planner)
}

// remove deletes a child, or withdraws fields, if the plan allows it.
func (w *Writer) remove(ctx context.Context, req request, live client.Object, planner plan.Planner) error {
	out, err := w.write(ctx, req, live, planner)
	if err != nil {
		return w.recordFailure(ctx, req, out.live, err)
	}
	if out.plan.Steps != nil && !w.executor.isDryRun(req) {
		message := "Pruned a child"
		if req.mode == ownership.FieldsOnly {
			message = "Withdrew fields"
		}
		logf.FromContext(ctx).Info(message, "object", req.String())
		w.state.retryRejections()
	}
	return nil
}
