package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// PruneAnnotation on a child, with the value "disabled", keeps Prune from deleting it.
// The garbage collector still deletes it with its parent.
const PruneAnnotation = ownership.PruneAnnotation

// AdoptAnnotation on an object that someone else made lets a parent take it over. Its value is the parent's
// Kind/name, or Kind/namespace/name if the object is outside the parent's namespace.
const AdoptAnnotation = ownership.AdoptAnnotation

// Keep leaves a child as it is in this reconcile: it is neither written nor pruned, and Ready still follows it.
// Use it for a child that is held back, or that cannot be built now. Of config, only the kind, the namespace and
// the name are read.
//
// The result's Object is nil if there is no such object.
func (w *Writer) Keep(ctx context.Context, config runtime.ApplyConfiguration) (Result, error) {
	t, _, err := identify(w.reader, config)
	req := request{target: t, id: t.id(w.policy.Manager)}
	var live client.Object
	if err == nil {
		w.wanted = append(w.wanted, req.id)
		live, err = w.reader.get(ctx, t, w.state.lastApply(req.id).version)
	}
	if err != nil {
		return Result{}, w.recordFailure(ctx, request{target: t}, nil, err)
	}
	hasCompleted := req.isJob() && w.policy.Parent.GetAnnotations()[w.policy.CompletedAnnotation(t.NamespacedName)] != ""
	if live == nil && !hasCompleted {
		w.waitingFor = append(w.waitingFor, t.String()+" does not exist yet")
		return Result{Action: Unchanged}, nil
	}
	return Result{Action: Unchanged, Object: live, IsReady: w.noteReadiness(req, live)}, nil
}
