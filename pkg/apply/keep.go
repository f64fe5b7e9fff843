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

// Keep leaves a child as it is in this reconcile: it is neither written nor pruned, and Ready still follows it.
// Use it for a child that is held back, or that cannot be built now. Of config, only the kind, the namespace and
// the name are read.
//
// The result's Object is nil if there is no such object.
func (w *Writer) Keep(ctx context.Context, config runtime.ApplyConfiguration) (Result, error) {
	req, err := newRequest(w.reader, w.policy, config, "")
	var live client.Object
	if err == nil {
		w.wanted = append(w.wanted, req.id)
		live, err = w.reader.get(ctx, req.target, w.state.lastApply(req.id).version)
	}
	if err != nil {
		return Result{}, w.recordFailure(ctx, request{target: req.target}, nil, err)
	}
	w.noteReadiness(req, live)
	return Result{Action: Unchanged, Object: live}, nil
}
