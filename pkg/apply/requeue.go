package apply

import (
	"errors"
	"slices"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
)

// staleDelay is a fallback: the watch event of the change usually comes first.
const staleDelay = 500 * time.Millisecond

// Requeue turns the errors of a reconcile into its return values. Errors that a retry
// cannot repair, or that are no fault, are not returned, and so are neither logged nor backed off.
func Requeue(errs ...error) (reconcile.Result, error) {
	var failures []error
	var delays []time.Duration
	for _, err := range flatten(errs) {
		switch named, _ := failure.As[*Error](err); ReasonOf(err) {
		case ReasonDeleting, ReasonWaiting, ReasonInvalidPatch:
		case ReasonStale:
			delays = append(delays, staleDelay)
		case ReasonInvalid, ReasonContested:
			// Only an apply is remembered as refused. Any other request is sent again each time, and so has to back off.
			if named.retryAt.IsZero() {
				failures = append(failures, err)
			} else {
				delays = append(delays, max(time.Until(named.retryAt), time.Second))
			}
		default:
			failures = append(failures, err)
		}
	}
	if failures != nil || delays == nil {
		return reconcile.Result{}, errors.Join(failures...)
	}
	return reconcile.Result{RequeueAfter: slices.Min(delays)}, nil
}

// joined is what errors.Join returns.
type joined interface {
	error
	Unwrap() []error
}

// flatten drops nil, and undoes errors.Join at any depth where it would hide a second error behind one of ours.
func flatten(errs []error) []error {
	var flat []error
	for _, err := range errs {
		if join, ok := failure.As[joined](err); ok && slices.ContainsFunc(join.Unwrap(), func(part error) bool {
			_, isOurs := failure.As[*Error](part)
			return isOurs
		}) {
			flat = append(flat, flatten(join.Unwrap())...)
		} else if err != nil {
			flat = append(flat, err)
		}
	}
	return flat
}
