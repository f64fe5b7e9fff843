package write

import (
	"cmp"
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// replace deletes a child that cannot change into its desired state, and makes it again.
// It returns the rejection of the change if the child is not to be replaced.
func (w *Writer) replace(ctx context.Context, d *draft, rejection error) (Outcome, error) {
	if !d.req.Mode.IsChild() || !d.req.Replace && !d.kind.RunsOnce || !d.Policy.MayDelete(d.Live) {
		return d.outcome(), rejection
	}
	// The server finds that the name is taken only once it has accepted the object.
	_, err := w.Server.Try(ctx, d.Object, server.Create{Object: d.Desired})
	if !apierrors.IsAlreadyExists(err) {
		return d.outcome(), cmp.Or(err, failure.ErrChanged)
	}
	var deletion server.Delete
	if d.kind.Replace != nil {
		if deletion.Propagation, err = d.kind.Replace(ctx, d.Child); err != nil {
			return d.outcome(), err
		}
	}
	if err := w.noteReplicas(ctx, d); err != nil {
		return d.outcome(), err
	}

	live, err := w.Server.Do(ctx, d.Object, deletion, server.Reread{})
	if err != nil {
		return d.outcome(), err
	}
	logf.FromContext(ctx).Info("Deleted object, to replace it", "object", d.Target.String())
	if live != nil { // It is made again once it is gone.
		return Outcome{Before: live, Live: live, IsOutdated: true}, nil
	}
	out, err := w.create(ctx, d.req)
	if errors.Is(err, errExists) {
		err = failure.ErrChanged
	}
	return out, err
}
