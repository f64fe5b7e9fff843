package apply

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// maxMessage is well under what the server allows, and more than anyone reads.
const maxMessage = 4096

const reasonProgressing = "Progressing"

// StatusWriter writes the parent's status.
type StatusWriter struct{ w *Writer }

// Status returns the writer of the parent's status.
func (w *Writer) Status() StatusWriter { return StatusWriter{w} }

// Apply applies the status in config, which names the parent. It completes each condition: lastTransitionTime
// moves only when the condition's status does, and observedGeneration is the parent's generation.
// It adds the condition UpToDate under [Applier.LimitUpgrades], and while a child is held or kept.
//
// A status that was worked out from an old view is not written. The error is then of [ReasonStale].
func (s StatusWriter) Apply(
	ctx context.Context, config runtime.ApplyConfiguration, opts ...client.SubResourceApplyOption,
) (Result, error) {
	options := new(client.SubResourceApplyOptions).ApplyOpts(opts)
	req, err := s.w.begin(ctx, config, server.Status, []client.ApplyOption{&options.ApplyOptions})
	var out write.Outcome
	if err = cmp.Or(err, s.w.checkView()); err == nil {
		if err = req.writer.RestoreNotes(ctx); apierrors.IsForbidden(err) { // The status then goes on holding them.
			err = nil
		}
	}
	if err == nil {
		out, err = s.w.applyStatus(ctx, req)
	}
	return s.w.record(ctx, req, out, err)
}

func (w *Writer) applyStatus(ctx context.Context, req *request) (out write.Outcome, err error) {
	if req.entry.intent == applied {
		if req.Condition, err = w.upToDate(ctx); err != nil {
			return out, err
		}
	}
	req.hash ^= maphash.Comparable(seed, req.Condition)
	req.Last = w.state.lastApply(req.entry.id).compare(req.hash, time.Now())
	if out, err = req.writer.Status(ctx, req.Request); err != nil && out.Live == out.Before {
		return out, err
	}
	w.turn.Commit(ctx)
	if req.Condition.Status == metav1.ConditionTrue && w.write.Policy.Parent.GetAnnotations()[UpgradeAnnotation] == "now" {
		err = cmp.Or(err, req.writer.SetNote(ctx, UpgradeAnnotation, ""))
	}
	return out, cmp.Or(err, req.writer.CopyNotes(ctx, req.Request))
}

// checkView fails if the reconcile has turned out to act on an old view.
func (w *Writer) checkView() error {
	switch {
	case w.server.IsDryRun():
	case w.ledger.hasFailed(ReasonStale):
		return failure.ErrChanged
	case w.ledger.hasFailed(ReasonDeleting) && w.write.Policy.Parent.GetDeletionTimestamp() == nil:
		return failure.ErrDeleting
	}
	return nil
}

// Ready returns the parent's Ready condition. It is True if errs holds no error, and each child is ready:
// a workload is rolled out, a Job is complete, a claim is bound, and any other kind's conditions report no problem.
//
// If it is False, its reason is that of the first error. Otherwise it is why a pod cannot start, such as
// ImagePullBackOff, or else ChildFailed or Progressing.
func (w *Writer) Ready(errs ...error) *metav1ac.ConditionApplyConfiguration {
	generation := w.write.Policy.Parent.GetGeneration()
	status, reason := metav1.ConditionFalse, reasonProgressing
	var failures []error
	var messages, blocked []string
	for _, err := range flatten(errs) {
		if ReasonOf(err) == ReasonWaiting {
			blocked = append(blocked, err.Error())
		} else {
			failures, messages = append(failures, err), append(messages, err.Error())
		}
	}
	broken, waiting := w.ledger.describe(kinds.Failed, succeeded), w.ledger.describe(kinds.InProgress, succeeded, outdated)
	if w.takeover.isActive {
		w.takeover.hasFailed = w.takeover.hasFailed || failures != nil
		var message string
		reason, message = w.takeover.describe(w.write.Policy)
		broken, waiting, blocked = nil, nil, []string{message}
	}
	switch {
	case failures != nil:
		reason, messages = string(ReasonOf(failures[0])), append(messages, blocked...)
		if _, retried := Requeue(failures...); retried != nil {
			messages = w.state.holdMessage(reason, generation, messages)
		}
	case broken != nil:
		reason, messages = w.ledger.failureReason(), slices.Concat(broken, waiting, blocked)
	case waiting != nil || blocked != nil:
		messages = slices.Concat(waiting, blocked)
	default:
		status, reason, messages = metav1.ConditionTrue, "Reconciled", []string{"All children are ready"}
	}
	w.verdict = verdict{isGiven: true, isReady: status == metav1.ConditionTrue, isComplete: failures == nil}
	return metav1ac.Condition().
		WithType("Ready").
		WithStatus(status).
		WithReason(reason).
		WithMessage(truncate(strings.Join(slices.Concat(messages, w.holds(), w.ledger.notices()), "; "), maxMessage)).
		WithObservedGeneration(generation)
}
