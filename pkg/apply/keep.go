package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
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
	t, _, err := w.identify(config)
	e, kind := w.ledger.enter(t), kinds.Of(t.GVK)
	e.intent = max(e.intent, kept)
	var live client.Object
	if err == nil {
		live, err = w.server.Read(ctx, t, w.state.lastApply(e.id).version)
	}
	switch {
	case err != nil:
		return Result{}, w.fail(ctx, e, err)
	case live != nil:
		e.readiness = kind.ReadinessOf(live)
	case !kind.RunsOnce || w.write.Note(w.write.Policy.CompletedAnnotation(t.NamespacedName)) == "":
		e.readiness = kinds.Readiness{State: kinds.InProgress, Words: "does not exist yet"}
	}
	e.outcome = max(e.outcome, succeeded)
	return Result{Action: Unchanged, Object: live, IsReady: e.readiness.State == kinds.Ready}, nil
}
