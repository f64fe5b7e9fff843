package apply

import (
	"cmp"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// Action is what an apply did.
type Action string

// The actions.
const (
	Created    Action = "created"
	Configured Action = "configured"
	Unchanged  Action = "unchanged"
	// Deferred is for a child whose change is held, queued for an upgrade, or waits for a takeover.
	Deferred Action = "deferred"
	// Skipped is for an [Optional] child whose CRD is not installed.
	Skipped Action = "skipped"
)

// State is how far a child has come.
type State string

// The states.
const (
	StateReady       State = "Ready"
	StateProgressing State = "Progressing"
	StateFailed      State = "Failed"
)

// Result is what became of one child. If Apply fails, it returns a zero Result, and [Writer.Results] has the details.
type Result struct {
	Kind, Namespace, Name string
	// Action is empty if the apply failed.
	Action Action
	// Object is the object as it now is: typed if the client's scheme knows its kind, else unstructured.
	// It is nil after a failure, for a child that was skipped, and for a Job that has completed and is gone, or is queued.
	Object client.Object
	// IsReady is true if the object has reached its desired state, as [Writer.Ready] judges it.
	IsReady bool
	State   State
	// Message says why the child is not ready, or what else a user should know of it. It may be empty.
	Message string
}

// Results returns a Result for each child that was passed to Apply or Keep so far, in that order.
func (w *Writer) Results() (results []Result) {
	for _, e := range w.ledger.entries {
		if (e.intent == kept || e.intent == applied) && !e.isParent {
			results = append(results, e.result())
		}
	}
	return results
}

func (e *entry) result() Result {
	r := Result{Kind: e.GVK.Kind, Namespace: e.Namespace, Name: e.Name, State: StateProgressing, Message: cmp.Or(e.readiness.Words, e.deferralWords, e.hold, e.notice)}
	if e.outcome == failed {
		if r.Message = strings.TrimPrefix(e.err.Error(), e.String()+": "); ReasonOf(e.err) != ReasonWaiting {
			r.State = StateFailed
		}
		return r
	}
	switch r.Action, r.Object = e.action, e.object; e.readiness.State {
	case kinds.Ready:
		if r.IsReady = e.deferral == 0 || e.object != nil; r.IsReady {
			r.State = StateReady
		}
	case kinds.Failed:
		r.State = StateFailed
	}
	return r
}
