package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// Prune deletes the children of the given kinds, such as &corev1.Service{}, that were not passed to Apply
// in this reconcile. Call it after the last Apply. A child is an object that the parent controls,
// and that this field owner has applied or a manager named in MigrateFrom has written.
func (w *Writer) Prune(ctx context.Context, kinds ...client.Object) error {
	if w.incomplete || w.stale || w.policy.Parent.GetDeletionTimestamp() != nil {
		return nil
	}
	var errs []error
	for _, kind := range kinds {
		errs = append(errs, w.pruneKind(ctx, kind))
	}
	status, err := targetOf(w.policy.Scheme, w.policy.Parent)
	status.subresource = statusSubresource
	statusID := status.id(w.policy.Manager)
	w.state.keepOnly(func(id objectID) bool { return id == statusID || slices.Contains(w.wanted, id) })
	return errors.Join(append(errs, err)...)
}

func (w *Writer) pruneKind(ctx context.Context, kind client.Object) error {
	t, err := targetOf(w.policy.Scheme, kind)
	if err != nil {
		return err
	}
	list, err := w.reader.listChildren(ctx, w.policy.Parent, t.gvk)
	if err != nil {
		return fmt.Errorf("list %s: %w", t.gvk.Kind, err)
	}
	var errs []error
	err = meta.EachListItem(list, func(item runtime.Object) error {
		child := item.(client.Object)
		t.NamespacedName = client.ObjectKeyFromObject(child)
		if metav1.IsControlledBy(child, w.policy.Parent) && !slices.Contains(w.wanted, t.id(w.policy.Manager)) {
			errs = append(errs, w.pruneChild(ctx, request{target: t}, child))
		}
		return nil
	})
	return errors.Join(append(errs, err)...)
}

func (w *Writer) pruneChild(ctx context.Context, req request, child client.Object) error {
	out, err := w.write(ctx, req, child, plan.Prune)
	if err != nil {
		return w.recordFailure(ctx, req, out.live, err)
	}
	if out.plan.Steps != nil {
		logf.FromContext(ctx).Info("Pruned a child", "child", req.String())
	}
	return nil
}
