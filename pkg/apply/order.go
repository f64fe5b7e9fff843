package apply

import (
	"context"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// checkOrder tells a request which of its steps have to wait for other children.
func (w *Writer) checkOrder(ctx context.Context, req *request) error {
	if req.options.has(AfterJobs) {
		if job := w.ledger.unfinishedJob(req.entry); job != nil {
			req.WaitsFor = failure.Errorf(failure.Waiting, "waits for Job %s to complete", job.Name)
		}
	}
	if req.options.has(AfterSecrets) {
		if missing, err := w.missingSecret(ctx, req.Target, req.JSON); err != nil {
			return err
		} else if missing != "" {
			req.WaitsFor = failure.Errorf(failure.Waiting, "waits for Secret %s, which does not exist", missing)
		}
	}
	for _, o := range req.options.orders {
		for _, config := range o.others {
			other, _, _ := w.identify(config) // A configuration that names no object is never ready.
			waits := func(what string) error {
				return failure.Errorf(failure.Waiting, "waits for %s %s to be ready%s", other.GVK.Kind, other.Name, what)
			}
			switch {
			case w.ledger.isReady(other):
			case o.step == anyChange:
				req.WaitsFor = waits("")
			case o.step == rollout && !w.ledger.isCreatedAfter(other, req.entry): // Otherwise the two children would wait for each other forever.
				req.RolloutWaitsFor = waits(", before its pods are replaced")
			case o.step == firstCreation && w.write.Policy.Note(w.createdNote(req.Target)) == "":
				if isReady, err := w.isReadyAsItIs(ctx, other); err != nil {
					return err
				} else if !isReady {
					req.CreateWaitsFor, req.entry.awaited = waits(""), append(req.entry.awaited, w.ledger.idOf(other))
				}
			}
		}
	}
	return nil
}

// isReadyAsItIs judges a child that is applied later in this reconcile.
func (w *Writer) isReadyAsItIs(ctx context.Context, t server.Target) (bool, error) {
	if w.ledger.isWanted(t) || t.Name == "" {
		return false, nil
	}
	live, err := w.server.Read(ctx, t, "")
	return live != nil && kinds.Of(t.GVK).ReadinessOf(live).State == kinds.Ready, err
}

func (w *Writer) createdNote(t server.Target) string {
	return w.write.Policy.CreatedAnnotation(t.GVK.Kind, t.NamespacedName)
}

// noteCreated remembers that a child with CreateAfter has existed, so that it never waits again.
func (w *Writer) noteCreated(ctx context.Context, req *request) error {
	if !slices.ContainsFunc(req.options.orders, func(o order) bool { return o.step == firstCreation }) {
		return nil
	}
	return req.writer.SetNote(ctx, w.createdNote(req.Target), "true")
}
