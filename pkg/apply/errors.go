package apply

import (
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Reason classifies an [Error]. Each but [ReasonWaiting] is also the reason of a Ready condition that is False.
type Reason string

const (
	// ReasonInvalid means that the server will never accept the object as it is.
	// It is not sent again until it, the live object or another child changes, or ten minutes pass.
	// [CheckEntry] and [CheckNoTemplate] give it for a parent's spec.
	ReasonInvalid Reason = "Invalid"
	// ReasonInvalidPatch means that one of the [Overrides] does not parse, matches no child or is not allowed.
	ReasonInvalidPatch Reason = "InvalidPatch"
	// ReasonNotOwned means that the name is taken by an object that is not the parent's child.
	ReasonNotOwned Reason = "NotOwned"
	// ReasonConflict means that another manager owns a field, and the apply was not forced.
	ReasonConflict Reason = "Conflict"
	// ReasonContested means that another manager keeps changing a field, which is restored less and less often.
	ReasonContested Reason = "Contested"
	// ReasonWaiting means that the object waits for another: a child that it refers to, or one named by [After].
	ReasonWaiting Reason = "Waiting"
	// ReasonOutdatedCluster means that the API server is too old for a field of a built-in kind.
	ReasonOutdatedCluster Reason = "OutdatedCluster"
	// ReasonOutdatedCRD means that the installed CRD lacks a field that the operator sets.
	ReasonOutdatedCRD Reason = "OutdatedCRD"
	// ReasonStale means that an object changed after it was read. The next reconcile sees it.
	ReasonStale Reason = "Stale"
	// ReasonDeleting means that the deletion of the parent, or of its namespace, has begun, so no child is written.
	ReasonDeleting Reason = "Deleting"
	// ReasonNeedsMigration means that a dry run cannot answer without another write first, such as to managedFields.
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
	return strings.TrimPrefix(fmt.Sprintf("%s: %v", server.Target{GVK: e.Kind, NamespacedName: e.Object}, e.Err), ": ")
}

func (e *Error) Unwrap() error { return e.Err }

// ReasonOf returns the reason of the first [Error] in err. It is ReasonFailed for other errors, and empty for nil.
func ReasonOf(err error) Reason {
	if named, ok := failure.As[*Error](err); ok {
		return named.Reason
	} else if err != nil {
		return ReasonFailed
	}
	return ""
}

// newError names the object in a failure.
func newError(t server.Target, err error) *Error {
	named := &Error{Kind: t.GVK, Object: t.NamespacedName, Reason: Reason(failure.ReasonOf(err)), Err: err}
	if classified, ok := err.(*failure.Error); ok { //nolint:errorlint // The text that wraps the error is kept.
		named.Err, named.retryAt = classified.Err, classified.RetryAt
	}
	return named
}

func truncate(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len("...")], "") + "..."
}
