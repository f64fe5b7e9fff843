package apply

import (
	"context"
	"errors"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/metrics"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
)

// report tells what became of some children: to the log, Events and metrics, to a diff, and to the next reconcile.
// It returns their errors. [Writer.Ready] and [Writer.Status] later read the same children.
func (w *Writer) report(ctx context.Context, children []*child) error {
	var errs []error
	for _, c := range children {
		if c.err != nil {
			errs = append(errs, c.err)
		}
		w.traceChild(ctx, c)
		if c.engine.Server.IsDryRun() {
			continue
		}
		if !c.isParent {
			w.noteHold(c.Target, c.hold)
			w.updateRecord(c)
		}
		if c.intent == unwanted {
			w.reportRemoval(ctx, c)
		} else {
			w.reportApply(ctx, c)
		}
	}
	w.reportTakeover(ctx, children)
	return errors.Join(errs...)
}

func (w *Writer) reportApply(ctx context.Context, c *child) {
	if c.action == Created || c.action == Configured {
		w.reportWrite(ctx, c)
	}
	switch {
	case c.outcome == failed:
		w.rememberFailure(ctx, c)
	case c.outcome == skipped || c.decision.IsWait():
	case c.outcome == outdated: // This is not remembered, so that the next reconcile finds it too.
		metrics.CountApply(c.Target, string(Unchanged))
	case c.action == Deferred: // It has its safe part already.
		metrics.CountApply(c.Target, string(Unchanged))
	default:
		metrics.CountApply(c.Target, string(c.action))
		w.remember(ctx, c)
	}
}

func (w *Writer) reportRemoval(ctx context.Context, c *child) {
	if c.decision == decide.WaitForPods {
		w.rememberInspection(c, kinds.Readiness{State: kinds.InProgress})
	}
	if !c.plan.IsWritten {
		return
	}
	message := "Pruned a child"
	if c.Mode == ownership.FieldsOnly {
		message = "Withdrew fields"
	}
	logf.FromContext(ctx).Info(message, "object", c.String())
	w.state.retryRejections()
}

// traceChild tells a diff of a child that was left unwritten, which no request shows.
func (w *Writer) traceChild(ctx context.Context, c *child) {
	if !trace.IsActive(ctx) || c.intent == tried {
		return
	}
	unwritten := trace.Unwritten{Object: c.Reference()}
	switch {
	case c.outcome == skipped:
		unwritten.Reason, unwritten.Message = trace.Skipped, strings.TrimPrefix(c.readiness.Words, skippedWords)
	case c.decision == decide.WaitForHold:
		unwritten.Reason, unwritten.Message = trace.Skipped, "it "+c.whyNotNow
	case c.decision == decide.WaitForPods || c.decision == decide.WaitForOther || c.decision == decide.KeepSelector:
		unwritten.Reason, unwritten.Message = string(ReasonWaiting), "it "+c.whyNotNow
	case c.intent == unwanted && c.plan.Notice != "":
		unwritten.Reason, unwritten.Message = string(ReasonFailed), "it "+c.plan.Notice
	case c.outcome == failed && !w.server.IsDryRun():
		unwritten.Reason, unwritten.Message = string(c.err.Reason), c.err.Err.Error()
	default:
		return
	}
	if c.plan.Preview != nil {
		before, _ := content.Of(c.live()) // It was decoded from JSON.
		unwritten.Before, unwritten.After = &unstructured.Unstructured{Object: before}, c.plan.Preview
	}
	trace.Report(ctx, unwritten)
}

// remember notes an apply that succeeded for the next reconcile, and reports what is new in it.
func (w *Writer) remember(ctx context.Context, c *child) {
	last, out := w.state.lastApply(c.id), c.plan.Outcome
	if out.IsWritten || last.rejection != nil || c.Last.IsExpired {
		last.expires = time.Now().Add(recheckDelay)
	}
	last.hasExisted = true
	if c.Mode == ownership.ByReference {
		last.kind, last.key = c.GVK.GroupKind(), c.NamespacedName
	}
	last.desired, last.version, last.rejection = c.hash, server.VersionOf(out.Live), nil
	if out.IsProvisional {
		last.desired = 0
	}
	if !out.IsWritten && out.Dropped != nil && !out.Dropped.Empty() && !last.isDropLogged {
		last.isDropLogged = true
		logf.FromContext(ctx).Info("The server dropped fields, as it does behind a feature gate; they are sent again now and then",
			"object", c.String(), "fields", managedfields.Loss{Fields: out.Dropped}.Paths())
	}
	if out.Notice != "" && out.Notice != last.notice {
		w.raiseEvent(c.Target, "NotRetained", "", c.String()+" "+out.Notice)
	}
	last.notice = out.Notice
	if c.action != Unchanged && len(out.Losses) > 0 {
		last.fight = last.fight.next(c.hash, out.Losses[0], time.Now())
	}
	if c.action != Unchanged && !c.isParent {
		w.state.retryRejections()
	}
	w.state.setLastApply(c.id, last)
}

// rememberFailure decides when an apply that failed is tried again.
func (w *Writer) rememberFailure(ctx context.Context, c *child) {
	err := c.err
	if err.Reason != ReasonWaiting {
		metrics.CountFailure(c.Target, string(err.Reason))
	}
	last := w.state.lastApply(c.id)
	last.desired, last.version, last.rejection = 0, server.VersionOf(c.live()), nil
	switch err.Reason {
	case ReasonStale, ReasonDeleting:
		return
	case ReasonInvalid:
		if err.retryAt.IsZero() {
			err.retryAt = time.Now().Add(recheckDelay)
			logf.FromContext(ctx).Error(err, "The object is invalid, and is not sent again until something changes")
		}
		last.desired, last.expires = c.hash, err.retryAt
		last.rejection = &failure.Error{Reason: failure.Invalid, Err: err.Err, RetryAt: err.retryAt}
	case ReasonNotOwned:
		// Its removal, or a consent to its adoption, is then seen at once. If this fails, the backoff finds it.
		_ = w.cache.Follow(ctx, c.Target)
	case ReasonContested:
		w.raiseEvent(c.Target, "FieldsContested", "", err.Error())
	}
	if c.live() != nil || last.rejection != nil {
		w.state.setLastApply(c.id, last)
	}
}
