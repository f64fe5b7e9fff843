package apply

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// gateFor returns what the write path asks before it changes an object. A dry run changes nothing, and so passes.
func (w *Writer) gateFor(req *request) write.Gate {
	if req.entry.isParent || req.entry.intent == tried {
		return nil
	}
	return func(ctx context.Context, p write.Proposal) error {
		queueErr := w.checkQueue(ctx, req, p) // The queue must also learn of a change that a hold stops.
		if err := w.checkHold(ctx, req, p); err != nil {
			return err
		}
		return cmp.Or(queueErr, w.checkTakeover(ctx, req, p))
	}
}

// resolveDeferral returns the error that the caller is to see. An object that exists goes on working as it is,
// so a write to it that is put off is no error, and neither is a wait for that write.
func (w *Writer) resolveDeferral(ctx context.Context, e *entry, live client.Object, err error) error {
	if failure.ReasonOf(err) == failure.Waiting && live != nil {
		if i := slices.IndexFunc(w.ledger.entries, func(other *entry) bool { return other.deferral != 0 }); i >= 0 {
			err = e.putOff(w.ledger.entries[i].deferral, err.Error())
		}
	}
	if !errors.Is(err, errPutOff) {
		return err
	} else if e.deferral == byHold {
		trace.Report(ctx, trace.Unwritten{Object: e.Reference(), Reason: trace.Skipped, Message: "it " + e.deferralWords})
	}
	if live == nil && e.deferral != byQueue {
		return failure.Errorf(failure.Waiting, "does not exist, and %s", e.deferralWords)
	}
	return nil
}
