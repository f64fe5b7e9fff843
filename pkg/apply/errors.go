package apply

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

// rejectionDelay is not for ever, because a policy that denied the object may be changed.
const rejectionDelay = 10 * time.Minute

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
