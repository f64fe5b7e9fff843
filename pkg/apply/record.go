package apply

import (
	"cmp"
	"context"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/metrics"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// record notes an apply for the rest of this reconcile and for the next, and reports it.
func (w *Writer) record(ctx context.Context, req *request, out write.Outcome, err error) (Result, error) {
	e, isDryRun := req.entry, req.writer.Server.IsDryRun()
	if server.IsMissingKind(err) {
		if missing := w.noteMissing(req.GVK, err); req.options.has(Optional) {
			e.outcome, e.action, e.readiness = skipped, Skipped, kinds.Readiness{Words: "is skipped, as " + missing.words}
			trace.Report(ctx, trace.Unwritten{Object: req.Reference(), Reason: trace.Skipped, Message: missing.words})
			return e.result(), nil
		}
	}
	e.action, e.object, e.notice, e.readiness = actionOf(out, isDryRun), out.Live, out.Notice, kinds.Readiness{}
	if e.preview = out.Preview; !isDryRun && e.action != Unchanged {
		w.reportWrite(ctx, req, out.Losses)
	}
	if !e.isParent && !isDryRun {
		e.hold = holdOf(out.Live)
		w.noteHold(req.Target, e.hold)
		w.takeover.hasChildren = w.takeover.hasChildren || out.Before != nil && ownership.MadeFor(out.Before) == w.write.Policy.Parent.GetUID()
	}
	if err = w.resolveDeferral(ctx, e, out.Live, err); e.deferral != 0 && e.action == Unchanged {
		e.action = Deferred
	}
	req.isReadOnly = e.deferral != 0 || e.hold != "" || holdOf(w.write.Policy.Parent) != ""
	if err == nil && out.Live != nil && (req.Mode.IsChild() || req.options.isReady != nil) { // A Job that has completed and is gone is ready.
		e.readiness, err = w.readinessOf(ctx, req, out.Live)
	}
	if err != nil {
		named := w.fail(ctx, e, write.Explain(req.Kind, err))
		if !isDryRun {
			w.rememberFailure(ctx, req, out.Live, named)
		}
		return Result{}, named
	}

	if e.outcome = succeeded; isDryRun || e.deferral != 0 {
		return e.result(), nil
	}
	metrics.CountApply(req.Target, string(e.action))
	if out.IsOutdated { // This is not remembered, so that the next reconcile finds it too.
		e.outcome = outdated
	} else {
		w.remember(ctx, req, out)
	}
	return e.result(), nil
}

// fail names the object in an error, and enters that in the ledger.
func (w *Writer) fail(ctx context.Context, e *entry, err error) *Error {
	if server.IsNamespaceTerminating(err) && e.Namespace == w.parent.Namespace {
		w.applier.parents.markTerminating(e.Namespace)
		err = failure.ErrDeleting
	}
	named := newError(e.Target, err)
	if !e.isParent && e.intent != tried {
		w.takeover.noteFailure(named, e.desired != nil)
	}
	if e.outcome, e.err = failed, cmp.Or(e.err, error(named)); e.intent != tried && e.deferral == 0 && !w.server.IsDryRun() {
		unwritten := trace.Unwritten{Object: e.Reference(), Reason: string(named.Reason), Message: named.Err.Error()}
		if e.preview != nil {
			before, _ := content.Of(e.object) // It was decoded from JSON.
			unwritten.Before, unwritten.After = &unstructured.Unstructured{Object: before}, e.preview
		}
		trace.Report(ctx, unwritten)
	}
	return named
}

// remember notes an apply that succeeded for the next reconcile, and reports what is new in it.
func (w *Writer) remember(ctx context.Context, req *request, out write.Outcome) {
	last := w.state.lastApply(req.entry.id)
	if out.IsWritten || last.rejection != nil || req.Last.IsExpired {
		last.expires = time.Now().Add(recheckDelay)
	}
	if last.hasExisted = true; req.Mode == ownership.ByReference {
		last.kind, last.key = req.GVK.GroupKind(), req.NamespacedName
	}
	if out.IsWritten && out.Before != nil && req.Mode.IsChild() {
		if madeFor := ownership.MadeFor(out.Before); madeFor != "" && madeFor != w.write.Policy.Parent.GetUID() {
			w.state.predecessor.Store(&madeFor)
		}
	}
	last.desired, last.version, last.rejection = req.hash, server.VersionOf(out.Live), nil
	if out.IsProvisional {
		last.desired = 0
	}
	if !out.IsWritten && out.Dropped != nil && !out.Dropped.Empty() && !last.isDropLogged {
		last.isDropLogged = true
		logf.FromContext(ctx).Info("The server dropped fields, as it does behind a feature gate; they are sent again now and then",
			"object", req.String(), "fields", managedfields.Loss{Fields: out.Dropped}.Paths())
	}
	if out.Notice != "" && out.Notice != last.notice {
		w.raiseEvent(req.Target, "NotRetained", "", req.String()+" "+out.Notice)
	}
	if last.notice = out.Notice; req.entry.action != Unchanged {
		if len(out.Losses) > 0 {
			last.fight = last.fight.next(req.hash, out.Losses[0], time.Now())
		}
		if !req.entry.isParent {
			w.state.retryRejections()
		}
	}
	w.state.setLastApply(req.entry.id, last)
}

// rememberFailure decides when an apply that failed is tried again.
func (w *Writer) rememberFailure(ctx context.Context, req *request, live client.Object, err *Error) {
	if err.Reason != ReasonWaiting {
		metrics.CountFailure(req.Target, string(err.Reason))
	}
	last := w.state.lastApply(req.entry.id)
	last.desired, last.version, last.rejection = 0, server.VersionOf(live), nil
	switch err.Reason {
	case ReasonStale, ReasonDeleting:
		return
	case ReasonInvalid:
		if err.retryAt.IsZero() {
			err.retryAt = time.Now().Add(recheckDelay)
			logf.FromContext(ctx).Error(err, "The object is invalid, and is not sent again until something changes")
		}
		last.desired, last.expires = req.hash, err.retryAt
		last.rejection = &failure.Error{Reason: failure.Invalid, Err: err.Err, RetryAt: err.retryAt}
	case ReasonNotOwned:
		// Its removal, or a consent to its adoption, is then seen at once. If this fails, the backoff finds it.
		_ = w.cache.Follow(ctx, req.Target)
	case ReasonContested:
		w.raiseEvent(req.Target, "FieldsContested", "", err.Error())
	}
	if live != nil || last.rejection != nil {
		w.state.setLastApply(req.entry.id, last)
	}
}

func actionOf(out write.Outcome, isDryRun bool) Action {
	switch {
	case !out.IsWritten:
		return Unchanged
	case out.Before == nil:
		return Created
	case !isDryRun && out.Before.GetResourceVersion() == out.Live.GetResourceVersion():
		return Unchanged
	case isDryRun && isSameObject(out.Before, out.Live): // A dry run never moves the resourceVersion.
		return Unchanged
	}
	return Configured
}

// isSameObject leaves out the kind, which an object from a cache may lack, and the times in managedFields.
func isSameObject(a, b client.Object) bool {
	a = a.DeepCopyObject().(client.Object)
	a.GetObjectKind().SetGroupVersionKind(b.GetObjectKind().GroupVersionKind())
	ownersOfA, errA := managedfields.Decode(a.GetManagedFields())
	ownersOfB, errB := managedfields.Decode(b.GetManagedFields())
	a.SetManagedFields(b.GetManagedFields())
	return errA == nil && errB == nil && ownersOfA.Equal(ownersOfB) && equality.Semantic.DeepEqual(a, b)
}
