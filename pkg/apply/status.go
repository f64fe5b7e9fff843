package apply

import (
	"cmp"
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/upgrade"
)

// StatusWriter writes the parent's status.
type StatusWriter struct{ w *Writer }

// Status returns the writer of the parent's status.
func (w *Writer) Status() StatusWriter { return StatusWriter{w} }

// Apply applies the status in config, which names the parent. It completes each condition: lastTransitionTime
// moves only when the condition's status does, and observedGeneration is the parent's generation.
// It adds the parent's record if the status has the field applyRecords, and the condition UpToDate under
// [Applier.LimitUpgrades], and while a child is held, kept or rolled. After [Writer.Ready] it adds, for tools such as Flux,
// Stalled for a failure that needs a person, and Reconciling for a parent that is ready while a part of its spec waits.
//
// A status that was worked out from an old view is not written. The error is then of [ReasonStale].
func (s StatusWriter) Apply(
	ctx context.Context, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption,
) (Result, error) {
	w := s.w
	options := new(client.SubResourceApplyOptions).ApplyOpts(opts)
	c := w.prepare(ctx, config, server.Status, []client.ApplyOption{&options.ApplyOptions})
	if c.outcome == pending {
		w.finish(ctx, c, w.applyStatus(ctx, c))
	}
	if w.report(ctx, []*child{c}) != nil {
		return Result{}, c.err
	}
	return c.result(), nil
}

func (w *Writer) applyStatus(ctx context.Context, c *child) error {
	if err := w.checkView(); err != nil {
		return err
	}
	// If the role may not patch the parent, the status goes on holding the notes.
	if err := c.engine.RestoreNotes(ctx); err != nil && !apierrors.IsForbidden(err) {
		return err
	}
	if c.intent == applied {
		upToDate, err := w.upToDate(ctx)
		if err != nil {
			return err
		}
		c.Conditions = w.addedConditions(c, upToDate)
		w.reportConditions(c, upToDate)
	}
	c.Record = w.record.toStore()
	w.setJSON(c, c.stated)
	var statusErr error
	c.plan.Outcome, statusErr = c.engine.Status(ctx, c.Request)
	// A CRD that lacks a field gives an error, though the rest of the status is stored.
	if statusErr != nil && c.plan.Live == c.plan.Before {
		return statusErr
	}
	return cmp.Or(statusErr, w.afterStatus(ctx, c))
}

// afterStatus does what must wait until the status is stored.
func (w *Writer) afterStatus(ctx context.Context, c *child) error {
	w.turn.Commit(ctx)
	if meta.IsStatusConditionTrue(c.Conditions, upgrade.ConditionType) && w.engine.Policy.Parent.GetAnnotations()[UpgradeAnnotation] == "now" {
		if err := c.engine.SetNote(ctx, UpgradeAnnotation, ""); err != nil {
			return err
		}
	}
	return c.engine.CopyNotes(ctx, c.Request)
}

// checkView fails if the reconcile has turned out to act on an old view.
func (w *Writer) checkView() error {
	switch {
	case w.server.IsDryRun():
	case w.ledger.hasFailed(ReasonStale):
		return failure.ErrChanged
	case w.ledger.hasFailed(ReasonDeleting) && w.engine.Policy.Parent.GetDeletionTimestamp() == nil:
		return failure.ErrDeleting
	}
	return nil
}
