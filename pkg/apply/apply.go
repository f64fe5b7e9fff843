package apply

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// Apply makes an object a child of the parent, with the fields of config. For a typed object use [FromObject],
// and for a kind that has no Go type, client.ApplyConfigurationFromUnstructured.
//
// Without client.ForceOwnership, a field that another manager changed gives [ReasonConflict].
// A resourceVersion in config is a precondition.
// If config refers to a child that this Writer could not write, a change to it waits, with [ReasonWaiting].
// A child that is held, queued for an upgrade or not taken over yet stays as it is, with the action [Deferred].
// A Job runs once for each desired state, or for each value of its [RunAnnotation].
// A config that names the parent itself is applied only for as long as the parent exists.
func (w *Writer) Apply(ctx context.Context, config runtime.ApplyConfiguration, opts ...client.ApplyOption) (Result, error) {
	req, err := w.begin(ctx, config, "", opts)
	var out write.Outcome
	if err == nil && req.Mode == ownership.FieldsOnly {
		err = w.cache.Follow(ctx, req.Target)
	}
	if err == nil {
		err = w.checkOrder(ctx, req)
	}
	if err == nil {
		req.Gate = w.gateFor(req)
		out, err = req.writer.Apply(ctx, req.Request)
	}
	if err == nil {
		err = w.noteCreated(ctx, req)
	}
	return w.record(ctx, req, out, err)
}
