package server

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
)

// The server has no codes for these causes, only messages.
const (
	inOurContent    = "failed to create typed patch object"
	undeclaredField = "field not declared in schema"
	removedVersion  = "request to convert CR to an invalid group/version"
	lostMetadata    = "missing metadata in converted object"
	deniedByWebhook = "admission webhook"
	heldByAnother   = " is already allocated" // a node port or an address
)

// classify gives the error of a step its reason, and makes it fit to be shown.
func classify(err error, to Object, step Step) error {
	status, fromServer := failure.As[*apierrors.StatusError](err)
	if !fromServer {
		return err
	}
	var live, sent content.Map
	if to.Live != nil {
		live, _ = content.Of(to.Live) // It was decoded from JSON.
	}
	switch step := step.(type) {
	case Apply:
		sent = step.Object.Object
	case Create:
		sent = step.Object.Object
	case Patch:
		sent = step.To
	}
	return &failure.Error{Reason: reasonFor(status), Err: Redact(shorten(status), to.GVK, live, sent)}
}

func reasonFor(err *apierrors.StatusError) failure.Reason {
	switch text := err.Error(); {
	case apierrors.HasStatusCause(err, metav1.CauseTypeFieldManagerConflict):
		return failure.Conflict
	case isLockFailure(err), hasCause(err, func(cause metav1.StatusCause) bool { return cause.Field == "metadata.uid" }):
		return failure.Stale
	case strings.HasPrefix(text, inOurContent) && strings.Contains(text, undeclaredField):
		return failure.OutdatedCRD
	case apierrors.IsInvalid(err) && !IsAllocated(err), apierrors.IsRequestEntityTooLargeError(err), strings.HasPrefix(text, inOurContent):
		return failure.Invalid
	}
	return failure.Failed
}

// isLockFailure reports whether the server's storage refused a write, and not a webhook that chose the same code.
func isLockFailure(err *apierrors.StatusError) bool {
	return err.ErrStatus.Details != nil && !strings.HasPrefix(err.ErrStatus.Message, deniedByWebhook) &&
		(apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err))
}

// IsAllocated reports whether another Service has a node port or an address.
func IsAllocated(err error) bool {
	return hasCause(err, func(cause metav1.StatusCause) bool { return strings.HasSuffix(cause.Message, heldByAnother) })
}

// IsOverBudget reports whether an eviction was refused for now.
func IsOverBudget(err error) bool {
	return apierrors.IsTooManyRequests(err) || apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause)
}

// hasCause looks past the error's text, which also holds the user's names and values.
func hasCause(err error, matches func(metav1.StatusCause) bool) bool {
	status, ok := failure.As[*apierrors.StatusError](err)
	return ok && status.ErrStatus.Details != nil && slices.ContainsFunc(status.ErrStatus.Details.Causes, matches)
}

// IsAboutResourceVersion recognises an aggregated API server that refuses a resourceVersion on a create. Each has its own message.
func IsAboutResourceVersion(err error) bool {
	return strings.Contains(strings.ToLower(err.Error()), "resourceversion")
}

// IsInvalidField reports whether validation refused a field. A policy's denial has the same code, and names no field.
func IsInvalidField(err error) bool {
	return hasCause(err, func(cause metav1.StatusCause) bool { return cause.Type != "" })
}

// IsMissingKind reports whether a kind is not served at a version, or not at all. An object that is absent has a name.
func IsMissingKind(err error) bool {
	if err == nil {
		return false
	}
	status, ok := failure.As[*apierrors.StatusError](err)
	return meta.IsNoMatchError(err) || ok && apierrors.IsNotFound(err) &&
		(apierrors.IsUnexpectedServerError(status) || status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == "")
}

// IsNamespaceTerminating reports whether nothing can be made in the object's namespace any more.
func IsNamespaceTerminating(err error) bool {
	return apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// IsVersionError reports whether the server could not view the object at an API version that managedFields name.
func IsVersionError(err error) bool {
	return err != nil && !apierrors.IsInvalid(err) && !strings.Contains(err.Error(), inOurContent) &&
		slices.ContainsFunc([]string{undeclaredField, removedVersion, lostMetadata},
			func(words string) bool { return strings.Contains(err.Error(), words) })
}

// IsLostMetadata reports whether a version error is that a conversion webhook was given an object without metadata.
func IsLostMetadata(err error) bool { return strings.Contains(err.Error(), lostMetadata) }

var (
	undeclaredPath = regexp.MustCompile(`\.(status\S*): ` + undeclaredField)
	listIndex      = regexp.MustCompile(`\[[^]]*]`)
)

// UnknownStatusFields returns the fields of the status that an error says the CRD lacks, each as a path of names.
func UnknownStatusFields(err error) (fields [][]string) {
	for _, match := range undeclaredPath.FindAllStringSubmatch(listIndex.ReplaceAllString(err.Error(), ""), -1) {
		fields = append(fields, strings.Split(match[1], "."))
	}
	return fields
}

// shorten leaves out a long value that the server quotes, such as a whole pod template. The field and the rule stay.
func shorten(err *apierrors.StatusError) *apierrors.StatusError {
	const maxCause = 300
	if err.ErrStatus.Details == nil {
		return err
	}
	short := &apierrors.StatusError{ErrStatus: err.ErrStatus}
	for _, cause := range err.ErrStatus.Details.Causes {
		if end := strings.LastIndex(cause.Message, "}: "); len(cause.Message) > maxCause && end >= 0 {
			short.ErrStatus.Message = strings.Replace(short.ErrStatus.Message, cause.Message, cause.Message[end+len("}: "):], 1)
		}
	}
	return short
}
