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

// Prune deletes the children of the given kinds, such as &corev1.Service{}, that were not passed to Apply or
// Keep in this reconcile. Call it after the last of those, and only if every child could be built.
//
// A child is an object that the parent controls, that this field owner has applied or a manager named in
// MigrateFrom has written, and that has no [PruneAnnotation].
//
// After a failure or a dry run, an old child may be all that there is. Prune then only logs what it would delete.
func (w *Writer) Prune(ctx context.Context, kinds ...client.Object) error {
	if w.policy.Parent.GetDeletionTimestamp() != nil {
		return nil
	}
	obstacle := w.failure
	if slices.ContainsFunc(w.tried, func(id objectID) bool { return !slices.Contains(w.applied, id) }) {
		obstacle = errors.New("an object was applied as a dry run only")
	}
	var errs []error
	for _, kind := range kinds {
		unwanted, err := w.listUnwanted(ctx, kind)
		for t, child := range unwanted {
			errs = append(errs, w.pruneChild(ctx, request{target: t}, child, obstacle))
		}
		errs = append(errs, err)
	}
	if obstacle != nil {
		return errors.Join(errs...)
	}
	status, err := targetOf(w.policy.Scheme, w.policy.Parent)
	status.subresource = statusSubresource
	statusID := status.id(w.policy.Manager)
	w.state.keepOnly(func(id objectID) bool { return id == statusID || slices.Contains(w.wanted, id) })
	return errors.Join(append(errs, err)...)
}

func (w *Writer) listUnwanted(ctx context.Context, kind client.Object) (unwanted map[target]client.Object, err error) {
	t, err := targetOf(w.policy.Scheme, kind)
	if err != nil {
		return nil, err
	}
	list, err := w.reader.listChildren(ctx, w.policy.Parent, t.gvk)
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", t.gvk.Kind, err)
	}
	unwanted = map[target]client.Object{}
	return unwanted, meta.EachListItem(list, func(item runtime.Object) error {
		child := item.(client.Object)
		t.NamespacedName = client.ObjectKeyFromObject(child)
		if metav1.IsControlledBy(child, w.policy.Parent) && !slices.Contains(w.wanted, t.id(w.policy.Manager)) {
			unwanted[t] = child
		}
		return nil
	})
}

func (w *Writer) pruneChild(ctx context.Context, req request, child client.Object, obstacle error) error {
	log := logf.FromContext(ctx).WithValues("child", req.String())
	if obstacle != nil {
		if w.policy.MayDelete(child) {
			log.Info("Not pruned yet", "reason", obstacle.Error())
		}
		return nil
	}
	out, err := w.write(ctx, req, child, plan.Prune)
	if err != nil {
		return w.recordFailure(ctx, req, out.live, err)
	}
	if out.plan.Steps != nil && !w.executor.isDryRun(req) {
		log.Info("Pruned a child")
		w.state.retryRejections()
	}
	return nil
}
