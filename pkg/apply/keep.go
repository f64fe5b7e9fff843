package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// PruneAnnotation on a child, with the value "disabled", keeps Prune from deleting it,
// and lets it outlive its parent.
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
	t, scope, err := w.identify(config)
	e := w.ledger.enter(t)
	e.intent = max(e.intent, kept)
	var live client.Object
	if err == nil {
		live, err = w.server.Read(ctx, t, w.state.lastApply(e.id).version)
	}
	isDone := kinds.Of(t.GVK).RunsOnce && w.write.Policy.Note(w.write.Policy.CompletedAnnotation(t.NamespacedName)) != ""
	if err == nil && live == nil && !isDone { // The child of an earlier operator has no label, and so is in no cache of Watch's.
		if err = w.cache.Follow(ctx, t); err == nil {
			live, err = w.server.Get(ctx, t)
		}
	}
	if _, attached := unwrap(config); err == nil && live != nil {
		e.readiness, err = w.readinessOf(ctx, &request{
			Request: write.Request{Target: t, Kind: scope}, entry: e, options: newOptions(attached), writer: &w.write, isReadOnly: true,
		}, live)
	} else if !isDone {
		e.readiness = kinds.Readiness{State: kinds.InProgress, Words: "does not exist yet"}
	}
	if err != nil {
		return Result{}, w.fail(ctx, e, err)
	}
	e.hold = holdOf(live)
	w.noteHold(t, e.hold)
	e.outcome, e.action, e.object = max(e.outcome, succeeded), Unchanged, live
	return e.result(), nil
}
