package apply

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// readinessOf judges a child that exists.
func (w *Writer) readinessOf(ctx context.Context, t server.Target, scope server.Kind, o options, live client.Object) (kinds.Readiness, error) {
	kind := kinds.Of(t.GVK)
	switch {
	case live.GetDeletionTimestamp() != nil:
	case o.isReady != nil && o.isReady(live):
		return kinds.Readiness{}, nil
	case o.isReady != nil:
		return kinds.Readiness{State: kinds.InProgress, Words: "is not ready yet"}, nil
	case !scope.IsBuiltin && !kind.HasReported(live):
		if hasStatus, err := w.server.HasSubresource(ctx, t, server.Status); hasStatus || err != nil && !apierrors.IsForbidden(err) {
			return kinds.Readiness{State: kinds.InProgress, Words: "has no status yet"}, err
		}
	}
	return kind.ReadinessOf(live), nil
}
