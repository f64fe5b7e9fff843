package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

const (
	// rejectionDelay is not for ever, because a policy that denied the object may be changed.
	rejectionDelay = 10 * time.Minute
	// staleDelay is a fallback: the watch event of the change usually comes first.
	staleDelay = 500 * time.Millisecond
)

// Reason classifies an [Error]. It is also the reason of a Ready condition that is False.
type Reason string

const (
	// ReasonInvalid means that the server will never accept the object as it is.
	// It is not sent again until it or the live object changes, or ten minutes pass.
	ReasonInvalid Reason = "Invalid"
	// ReasonNotOwned means that the name is taken by an object that is not the parent's child.
	ReasonNotOwned Reason = "NotOwned"
	// ReasonConflict means that another manager owns a field, and the apply was not forced.
	ReasonConflict Reason = "Conflict"
	// ReasonOutdatedCRD means that the installed CRD lacks a field that the operator sets.
	ReasonOutdatedCRD Reason = "OutdatedCRD"
	// ReasonStale means that an object changed after it was read. The next reconcile sees it.
	ReasonStale Reason = "Stale"
	// ReasonDeleting means that the parent's deletion has begun, so no child is written.
	ReasonDeleting Reason = "Deleting"
	// ReasonNeedsMigration means that a dry run cannot answer without a write to managedFields.
	ReasonNeedsMigration Reason = "NeedsMigration"
	// ReasonFailed is any other error. It is retried with backoff.
	ReasonFailed Reason = "Failed"
)

// Error is a failure to write one object.
type Error struct {
	Kind   schema.GroupVersionKind
	Object types.NamespacedName
	Reason Reason
	// Err is the cause, often an error of the API server.
	Err error

	retryAt time.Time
}

func (e *Error) Error() string {
	return strings.TrimPrefix(fmt.Sprintf("%s: %v", target{e.Kind, e.Object}, e.Err), ": ")
}

func (e *Error) Unwrap() error { return e.Err }

// ReasonOf returns the reason of the first [Error] in err. It is ReasonFailed for other errors, and empty for nil.
func ReasonOf(err error) Reason {
	if failure, ok := as[*Error](err); ok {
		return failure.Reason
	} else if err != nil {
		return ReasonFailed
	}
	return ""
}

// Requeue turns the errors of a reconcile into its return values. Those that a retry
// cannot mend, or that are no fault, are not returned, and so are neither logged nor backed off.
func Requeue(errs ...error) (reconcile.Result, error) {
	var failures []error
	var delays []time.Duration
	for _, err := range flatten(errs) {
		switch failure, _ := as[*Error](err); ReasonOf(err) {
		case ReasonDeleting:
		case ReasonStale:
			delays = append(delays, staleDelay)
		case ReasonInvalid:
			delays = append(delays, max(time.Until(failure.retryAt), time.Second))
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
		if join, ok := as[joined](err); ok && slices.ContainsFunc(join.Unwrap(), func(part error) bool {
			_, isOurs := as[*Error](part)
			return isOurs
		}) {
			flat = append(flat, flatten(join.Unwrap())...)
		} else if err != nil {
			flat = append(flat, err)
		}
	}
	return flat
}

// because classifies a cause. explain adds the object.
func because(reason Reason, cause error) *Error { return &Error{Reason: reason, Err: cause} }

func explain(req *request, err error) *Error {
	failure := &Error{Kind: req.gvk, Object: req.NamespacedName, Reason: reasonFor(err), Err: redact(req, err)}
	if classified, ok := as[*Error](err); ok {
		failure.Err, failure.retryAt = classified.Err, classified.retryAt
	} else if failure.Reason == ReasonOutdatedCRD {
		failure.Err = fmt.Errorf("the operator sets a field that the cluster does not know; upgrade the CRD: %w", failure.Err)
	} else if runtime.IsMissingKind(err) {
		failure.Err = fmt.Errorf("written, but the reply is not JSON; do not set a protobuf ContentType in rest.Config: %w", err)
	}
	return failure
}

// failed explains err, and remembers what the next reconcile should know of it.
func (w *Writer) failed(ctx context.Context, req *request, err error) *Error {
	failure := explain(req, err)
	outcome := verdict{version: req.version()}
	if failure.Reason == ReasonInvalid {
		if failure.retryAt.IsZero() {
			failure.retryAt = time.Now().Add(rejectionDelay)
			logf.FromContext(ctx).Error(failure, "The object is invalid, and is not sent again until it changes")
		}
		outcome.desired, outcome.rejection = req.hash, failure
	}
	switch {
	case req.dryRun():
	case failure.Reason == ReasonStale || failure.Reason == ReasonDeleting && w.parent.GetDeletionTimestamp() == nil:
		w.stale = true
	case req.key != 0 && (req.live != nil || outcome.rejection != nil):
		w.remember(req.key, outcome)
	}
	return failure
}

func reasonFor(err error) Reason {
	if _, classified := as[*Error](err); classified || err == nil {
		return ReasonOf(err)
	}
	switch text := err.Error(); {
	case isFieldConflict(err):
		return ReasonConflict
	case isLockFailure(err), apierrors.IsInvalid(err) && strings.Contains(text, " metadata.uid: "):
		return ReasonStale
	case strings.Contains(text, undeclaredField) && strings.Contains(text, inOurContent):
		return ReasonOutdatedCRD
	case apierrors.IsInvalid(err), apierrors.IsRequestEntityTooLargeError(err), strings.Contains(text, inOurContent):
		return ReasonInvalid
	}
	return ReasonFailed
}

func isFieldConflict(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// as is errors.AsType, which a project on Go 1.25 lacks.
func as[E error](err error) (found E, ok bool) {
	ok = errors.As(err, &found)
	return found, ok
}
