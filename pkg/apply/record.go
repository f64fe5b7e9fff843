package apply

import (
	"cmp"
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/readiness"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
)

// record notes an apply for the rest of this reconcile and for the next, and reports it.
func (w *Writer) record(ctx context.Context, req request, out outcome, err error) (Result, error) {
	isDryRun := w.executor.isDryRun(req)
	if w.reader.noteMissing(req.gvk, err); req.options.has(Optional) && isMissingKind(err) {
		w.ready = append(w.ready, req.target.id(w.policy.Manager))
		w.skipped = append(w.skipped, req.String()+" is skipped, as its CRD is not installed")
		trace.Report(ctx, trace.Unwritten{Object: req.reference(), Reason: trace.Skipped, Message: "its CRD is not installed"})
		return Result{Action: Skipped, IsReady: true}, nil
	} else if err != nil {
		failure := w.recordFailure(ctx, req, out.live, err)
		if !isDryRun && failure.Reason != ReasonWaiting {
			countFailure(req, failure.Reason)
		}
		return Result{}, failure
	}
	result := Result{Action: out.action(isDryRun), Object: out.live, IsReady: w.noteReadiness(req, out.live)}
	if isDryRun {
		return result, nil
	}
	countApply(req, string(result.Action))
	if w.firstChild.Name == "" && !req.isParent && req.mode == ownership.ByReference && !req.isJob() {
		w.firstChild = req.target
	}
	if req.isParent && out.plan.Steps != nil {
		w.policy.Parent = out.live
	}
	if out.plan.IsOutdated { // which is not remembered, so that the next reconcile finds it too
		w.unwritten = append(w.unwritten, req.reference())
		return result, nil
	}
	if w.unwritten != nil { // by a dry run that failed
		w.unwritten = slices.DeleteFunc(w.unwritten, func(ref corev1.ObjectReference) bool { return ref == req.reference() })
	}

	w.remember(ctx, req, out, result.Action)
	return result, nil
}

// remember notes an apply that succeeded for the next reconcile, and reports what is new in it.
func (w *Writer) remember(ctx context.Context, req request, out outcome, action Action) {
	last := w.state.lastApply(req.id)
	if out.plan.Steps != nil || last.rejection != nil || last.isExpired() {
		last.expires = time.Now().Add(recheckDelay)
	}
	last.desired, last.version, last.rejection = req.hash, versionOf(out.live), nil
	if dropped := out.plan.Dropped; dropped != nil && !dropped.Empty() && !last.isDropLogged {
		last.isDropLogged = true
		logf.FromContext(ctx).Info("The server dropped fields, as it does behind a feature gate; they are sent again now and then",
			"object", req.String(), "fields", managedfields.Loss{Fields: dropped}.Paths())
	}
	if action != Unchanged {
		losses := out.losses(req.subresource)
		if losses != nil {
			last.fight = last.fight.next(req.hash, losses[0], time.Now())
		}
		w.reportWrite(ctx, req, action, losses)
		if !req.isParent {
			w.state.retryRejections()
		}
	}
	w.state.setLastApply(req.id, last)
}

// noteReadiness takes a nil object for a Job that has completed and is gone.
func (w *Writer) noteReadiness(req request, live client.Object) (isReady bool) {
	if req.isJob() {
		w.jobs = append(w.jobs, w.policy.CompletedAnnotation(req.NamespacedName))
	}
	state, words := readiness.Ready, ""
	if live != nil && !req.isParent && req.mode != ownership.FieldsOnly {
		state, words = readiness.Of(live)
	}
	switch {
	case state == readiness.Ready:
		w.ready = append(w.ready, req.id)
	case slices.Contains(w.tried, req.id) && !slices.Contains(w.applied, req.id): // a dry run
	case state == readiness.Failed:
		w.failed = append(w.failed, req.String()+" "+words)
	default:
		w.waitingFor = append(w.waitingFor, req.String()+" "+words)
	}
	return state == readiness.Ready
}

// recordFailure names the object in an error, and notes what follows from it.
func (w *Writer) recordFailure(ctx context.Context, req request, live client.Object, err error) *Error {
	if isNamespaceTerminating(err) && req.Namespace == w.policy.Parent.GetNamespace() {
		w.parents.markTerminating(req.Namespace)
		err = errDeleting
	}
	failure := newError(req, live, err)
	if !slices.Contains(w.tried, req.id) || slices.Contains(w.applied, req.id) { // or the real apply may yet succeed
		w.failure = cmp.Or(w.failure, error(failure))
	}
	if req.id != 0 && !req.isParent {
		w.unwritten = append(w.unwritten, req.reference())
	}
	if w.executor.isDryRun(req) {
		return failure
	}
	trace.Report(ctx, trace.Unwritten{Object: req.reference(), Reason: string(failure.Reason), Message: failure.Err.Error()})

	last := w.state.lastApply(req.id)
	last.desired, last.version, last.rejection = 0, versionOf(live), nil
	switch failure.Reason {
	case ReasonInvalid:
		if failure.retryAt.IsZero() {
			failure.retryAt = time.Now().Add(recheckDelay)
			logf.FromContext(ctx).Error(failure, "The object is invalid, and is not sent again until something changes")
		}
		last.desired, last.rejection, last.expires = req.hash, failure, failure.retryAt
	case ReasonNotOwned: // so that its removal, or a consent to its adoption, is seen at once. Otherwise the backoff finds it
		_ = w.reader.follow(ctx, w.policy.Parent, req.target)
	case ReasonContested:
		failure.retryAt = last.fight.until
		w.raiseEvent(req, "FieldsContested", "", failure.Error())
	}
	switch {
	case failure.Reason == ReasonStale:
		w.outdated = errChanged
	case failure.Reason == ReasonDeleting && w.policy.Parent.GetDeletionTimestamp() == nil:
		w.outdated = errDeleting
	case req.id != 0 && (live != nil || last.rejection != nil):
		w.state.setLastApply(req.id, last)
	}
	return failure
}
