package apply

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// remove deletes a child, or withdraws fields, if they are the parent's.
func (w *Writer) remove(ctx context.Context, req write.Request, live client.Object) error {
	out, err := w.write.Remove(ctx, req, live)
	if err != nil {
		return w.fail(ctx, w.ledger.enter(req.Target), err)
	}
	if out.IsWritten && !w.server.IsDryRun() {
		message := "Pruned a child"
		if req.Mode == ownership.FieldsOnly {
			message = "Withdrew fields"
		}
		logf.FromContext(ctx).Info(message, "object", req.String())
		w.state.retryRejections()
	}
	return nil
}
