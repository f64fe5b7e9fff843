package apply

import (
	"context"
	"slices"

	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// AddFinalizer adds a finalizer to the parent, unless it is there or the parent is being deleted.
func (w *Writer) AddFinalizer(ctx context.Context, finalizer string) error {
	parent := w.policy.Parent
	if slices.Contains(parent.GetFinalizers(), finalizer) || parent.GetDeletionTimestamp() != nil {
		return nil
	}
	return w.setFinalizers(ctx, append(slices.Clone(parent.GetFinalizers()), finalizer))
}

// RemoveFinalizer removes a finalizer from the parent, whichever manager added it.
func (w *Writer) RemoveFinalizer(ctx context.Context, finalizer string) error {
	finalizers := w.policy.Parent.GetFinalizers()
	if !slices.Contains(finalizers, finalizer) {
		return nil
	}
	return w.setFinalizers(ctx, slices.DeleteFunc(slices.Clone(finalizers), func(name string) bool { return name == finalizer }))
}

func (w *Writer) setFinalizers(ctx context.Context, finalizers []string) error {
	parent, err := targetOf(w.policy.Scheme, w.policy.Parent)
	if err != nil {
		return err
	}
	req := request{target: parent, isParent: true}
	out, err := w.write(ctx, req, w.policy.Parent, plan.Finalizers(finalizers))
	if err != nil {
		return w.recordFailure(ctx, req, out.live, err)
	}
	if !w.executor.isDryRun(req) {
		w.policy.Parent = out.live
		logf.FromContext(ctx).Info("Set finalizers", "object", req.String(), "finalizers", finalizers)
	}
	return nil
}
