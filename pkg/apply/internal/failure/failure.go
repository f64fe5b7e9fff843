// Package failure gives an error a reason, so that no later code has to read its text.
package failure

import (
	"errors"
	"fmt"
	"time"
)

// Reason has the values of apply.Reason, which documents them.
type Reason string

// The reasons.
const (
	Invalid         Reason = "Invalid"
	InvalidPatch    Reason = "InvalidPatch"
	NotOwned        Reason = "NotOwned"
	Conflict        Reason = "Conflict"
	Contested       Reason = "Contested"
	Waiting         Reason = "Waiting"
	OutdatedCRD     Reason = "OutdatedCRD"
	OutdatedCluster Reason = "OutdatedCluster"
	Stale           Reason = "Stale"
	Deleting        Reason = "Deleting"
	NeedsMigration  Reason = "NeedsMigration"
	Failed          Reason = "Failed"
)

// Error is a cause with its reason.
type Error struct {
	Reason Reason
	Err    error
	// RetryAt is when to try again. It is zero if the reason alone decides that.
	RetryAt time.Time
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// The failures that any write can meet.
var (
	ErrChanged  = Errorf(Stale, "changed since it was read")
	ErrDeleting = Errorf(Deleting, "not written, because the parent is being deleted")
)

// Errorf is fmt.Errorf with a reason.
func Errorf(reason Reason, format string, args ...any) error {
	return &Error{Reason: reason, Err: fmt.Errorf(format, args...)}
}

// ReasonOf returns Failed for an error that has no reason, and nothing for nil.
func ReasonOf(err error) Reason {
	if classified, ok := As[*Error](err); ok {
		return classified.Reason
	} else if err != nil {
		return Failed
	}
	return ""
}

// As is errors.AsType, which a project on Go 1.25 lacks.
func As[E error](err error) (found E, ok bool) {
	ok = errors.As(err, &found)
	return found, ok
}
