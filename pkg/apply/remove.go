package apply

import (
	"cmp"
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// remove deletes a child, or withdraws fields, if they are the parent's. It returns errPutOff if a gate defers the removal.
func (w *Writer) remove(ctx context.Context, req write.Request, live client.Object) error {
	req.Gate = func(ctx context.Context, p write.Proposal) error { // Only an object that is to be removed gets an entry.
		e := w.ledger.enter(req.Target)
		err := w.gateFor(&request{Request: req, entry: e})(ctx, p)
		w.noteHold(req.Target, e.hold)
		return cmp.Or(w.resolveDeferral(ctx, e, live, err), err)
	}
	out, err := w.write.Remove(ctx, req, live)
	if errors.Is(err, errPutOff) {
		return err
	} else if err != nil {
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

func ignorePutOff(err error) error {
	if errors.Is(err, errPutOff) {
		return nil
	}
	return err
}
