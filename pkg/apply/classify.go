package apply

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// The server has no codes for these causes, only words.
const (
	inOurContent    = "failed to create typed patch object"
	undeclaredField = "field not declared in schema"
	removedVersion  = "request to convert CR to an invalid group/version"
	lostMetadata    = "missing metadata in converted object"
	deniedByWebhook = "admission webhook"
	heldByAnother   = "already allocated" // a node port or an address
)

// newError names the object and the reason, and words the server's error so that a user can act on it.
func newError(req request, live client.Object, err error) *Error {
	failure := &Error{Kind: req.gvk, Object: req.NamespacedName, Reason: reasonFor(err)}
	if classified, ok := as[*Error](err); ok {
		failure.Err, failure.retryAt = classified.Err, classified.retryAt
		return failure
	}
	failure.Err = redact(req, live, shorten(err))
	if failure.Reason == ReasonOutdatedCRD && req.kind.IsBuiltin {
		failure.Reason = ReasonOutdatedCluster
		failure.Err = fmt.Errorf("the cluster is too old for a field that the operator sets: %w", failure.Err)
	} else if failure.Reason == ReasonOutdatedCRD {
		failure.Err = fmt.Errorf("the operator sets a field that the cluster does not know; upgrade the CRD: %w", failure.Err)
	} else if strings.Contains(err.Error(), heldByAnother) {
		failure.Err = fmt.Errorf("%w; if the object that has it is an old child, delete that: none is pruned until this one exists", failure.Err)
	} else if runtime.IsMissingKind(err) {
		failure.Err = fmt.Errorf("written, but the reply is not JSON; do not set a protobuf ContentType in rest.Config: %w", err)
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
	case apierrors.IsInvalid(err) && !strings.Contains(text, heldByAnother), apierrors.IsRequestEntityTooLargeError(err), strings.Contains(text, inOurContent):
		return ReasonInvalid
	}
	return ReasonFailed
}

func isFieldConflict(err error) bool {
	return apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict)
}

// isLockFailure reports whether the server's storage refused a write, and not a webhook that chose the same code.
func isLockFailure(err error) bool {
	status, ok := as[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Details != nil && !strings.HasPrefix(status.ErrStatus.Message, deniedByWebhook) &&
		(apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) && !isFieldConflict(err))
}

// isAboutResourceVersion recognises an aggregated API server that refuses one on a create. Each has its own words.
func isAboutResourceVersion(err error) bool {
	return strings.Contains(strings.ToLower(err.Error()), "resourceversion")
}

var immutableWords = regexp.MustCompile(`(?i)immutable|updates to .* are forbidden|(cannot|may not) change`)

func isImmutable(err error) bool { return immutableWords.MatchString(err.Error()) }

// isMissingKind reports whether a kind's CRD was never installed, or has been removed. An object that is absent has a name.
func isMissingKind(err error) bool {
	status, ok := as[*apierrors.StatusError](err)
	return meta.IsNoMatchError(err) || ok && apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(status)
}

// shorten leaves out a long value that the server quotes, such as a whole pod template. The field and the rule stay.
func shorten(err error) error {
	const maxCause = 300
	status, ok := as[*apierrors.StatusError](err)
	if !ok || status.ErrStatus.Details == nil {
		return err
	}
	short := &apierrors.StatusError{ErrStatus: status.ErrStatus}
	for _, cause := range status.ErrStatus.Details.Causes {
		if end := strings.LastIndex(cause.Message, "}: "); len(cause.Message) > maxCause && end >= 0 {
			short.ErrStatus.Message = strings.Replace(short.ErrStatus.Message, cause.Message, cause.Message[end+len("}: "):], 1)
		}
	}
	return short
}

func isNamespaceTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// isVersionError reports whether the server could not view the object at an API version that managedFields name.
func isVersionError(err error) bool {
	return err != nil && !strings.Contains(err.Error(), inOurContent) &&
		slices.ContainsFunc([]string{undeclaredField, removedVersion, lostMetadata},
			func(words string) bool { return strings.Contains(err.Error(), words) })
}
