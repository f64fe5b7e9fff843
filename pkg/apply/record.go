package apply

import (
	"context"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/readiness"
)

// rejectionDelay is not for ever, because a policy that denied the object may be changed.
const rejectionDelay = 10 * time.Minute

// outcome is what became of a request. If it failed, there is only the object as it was last seen.
type outcome struct {
	before, live client.Object
	plan         plan.Plan
}

func (o outcome) action(isDryRun bool) Action {
	switch {
	case o.before == nil:
		return Created
	case o.plan.Steps == nil, versionOf(o.before) == versionOf(o.live) && !isDryRun:
		return Unchanged
	}
	return Configured
}

// record notes an apply for the rest of this reconcile and for the next, and reports it.
func (w *Writer) record(ctx context.Context, req request, out outcome, err error) (Result, error) {
	if err != nil {
		count(req, "failed")
		return Result{}, w.recordFailure(ctx, req, out.live, err)
	}
	result := Result{Action: out.action(req.isDryRun()), Object: out.live}
	if req.isDryRun() {
		return result, nil
	}
	count(req, string(result.Action))
	w.state.setLastApply(req.id, lastApply{desired: req.hash, version: versionOf(out.live)})
	if req.isParent && out.plan.Steps != nil {
		w.policy.Parent = out.live
	}
	if reason := readiness.WaitingFor(out.live); reason != "" && !req.isParent {
		w.waitingFor = append(w.waitingFor, req.String()+" "+reason)
	}
	if out.before != nil && out.plan.Steps != nil {
		w.reportTakenBack(ctx, req, out)
	}
	return result, nil
}

func (w *Writer) recordFailure(ctx context.Context, req request, live client.Object, err error) *Error {
	failure := newError(req, live, err)
	last := lastApply{version: versionOf(live)}
	if failure.Reason == ReasonInvalid {
		if failure.retryAt.IsZero() {
			failure.retryAt = time.Now().Add(rejectionDelay)
			logf.FromContext(ctx).Error(failure, "The object is invalid, and is not sent again until it changes")
		}
		last.desired, last.rejection = req.hash, failure
	}
	switch {
	case req.isDryRun():
	case failure.Reason == ReasonStale || failure.Reason == ReasonDeleting && w.policy.Parent.GetDeletionTimestamp() == nil:
		w.stale = true
	case req.id != 0 && (live != nil || last.rejection != nil):
		w.state.setLastApply(req.id, last)
	}
	return failure
}
