package apply

import (
	"context"
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// isOrphaning reports whether the parent is being deleted without its dependents, as by kubectl delete --cascade=orphan.
//
// The garbage collector takes its finalizer off without waiting for ours. All that is then left
// to show it is that the children have lost their owner references, so the parent names one.
func (w *Writer) isOrphaning(ctx context.Context) (bool, error) {
	if slices.Contains(w.write.Policy.Parent.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		return true, nil
	}
	item := w.write.Policy.OrphanCheck()
	if item == (ownership.Item{}) {
		return false, nil
	}
	child, err := w.server.Get(ctx, targetOfItem(item))
	if server.IsMissingKind(err) {
		return false, nil
	}
	return child != nil && ownership.MadeFor(child) == w.write.Policy.Parent.GetUID() && !metav1.IsControlledBy(child, w.write.Policy.Parent), err
}

// noteOrphanCheck names such a child on a parent that has something to finalize, and names none yet.
// Once all the children are known, it also replaces one that is no longer wanted.
func (w *Writer) noteOrphanCheck(ctx context.Context, areAllKnown bool) error {
	policy := w.write.Policy
	i := slices.IndexFunc(w.ledger.entries, func(e *entry) bool { return e.hasReference && !kinds.Of(e.GVK).RunsOnce })
	if i < 0 || len(policy.Parent.GetFinalizers()) == 0 || policy.Inventory() == nil ||
		slices.ContainsFunc(w.ledger.entries, func(e *entry) bool { return e.intent == tried }) {
		return nil
	}
	if noted := policy.OrphanCheck(); noted.Name != "" && (!areAllKnown || w.ledger.isWanted(targetOfItem(noted))) {
		return nil
	}
	first := w.ledger.entries[i].Reference()
	text, _ := json.Marshal(ownership.Item{APIVersion: first.APIVersion, Kind: first.Kind, Namespace: first.Namespace, Name: first.Name})
	return w.parentError(ctx, w.write.SetNote(ctx, policy.OrphanCheckAnnotation(), string(text)))
}

func targetOfItem(item ownership.Item) server.Target {
	return server.Target{GVK: item.GroupVersionKind(), NamespacedName: client.ObjectKey{Namespace: item.Namespace, Name: item.Name}}
}
