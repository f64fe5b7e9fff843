package apply

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// isOrphaning reports whether the parent is being deleted without its dependents, as by kubectl delete --cascade=orphan.
//
// The garbage collector takes its finalizer off without waiting for ours. All that is then left
// to show it is that the children have lost their owner references, so the parent names one.
func (w *Writer) isOrphaning(ctx context.Context) (bool, error) {
	if slices.Contains(w.policy.Parent.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		return true, nil
	}
	item := w.policy.OrphanCheck()
	if item == (ownership.Item{}) {
		return false, nil
	}
	child, err := w.reader.getUncached(ctx, targetOfItem(item))
	if isMissingKind(err) {
		return false, nil
	}
	return child != nil && ownership.MadeFor(child) == w.policy.Parent.GetUID() && !metav1.IsControlledBy(child, w.policy.Parent), err
}

// newOrphanCheck returns the change that names such a child on a parent that has something to finalize, and names none yet.
// Once all the children are known, it also replaces one that is no longer wanted.
func (w *Writer) newOrphanCheck(areAllKnown bool) (change plan.SetMetadata, isNeeded bool) {
	first := w.firstChild
	if first.Name == "" || len(w.policy.Parent.GetFinalizers()) == 0 || w.policy.Inventory() == nil {
		return change, false
	}
	if noted := w.policy.OrphanCheck(); noted.Name != "" && (!areAllKnown || slices.Contains(w.wanted, targetOfItem(noted).id(w.policy.Manager))) {
		return change, false
	}
	return plan.SetOrphanCheck(w.policy, ownership.Item{
		APIVersion: first.gvk.GroupVersion().String(), Kind: first.gvk.Kind, Namespace: first.Namespace, Name: first.Name,
	}), true
}
