package apply

import (
	"cmp"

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
	// Deferred is for a child whose change is held, queued for an upgrade, or waits for a takeover or for pods.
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
	// It is nil after a failure, for a child that was skipped, for a Job that has completed and is gone,
	// and for a missing child that is deferred.
	Object client.Object
	// IsReady is true if the object has reached its desired state, as [Writer.Ready] judges it.
	IsReady bool
	State   State
	// Message says why the child is not ready, or what else a user should know of it. It may be empty.
	Message string
}

// Results returns a Result for each child that was passed to Sync, Apply or Keep so far, in that order.
func (w *Writer) Results() (results []Result) {
	for _, c := range w.ledger.children {
		if (c.intent == kept || c.intent == applied) && !c.isParent {
			results = append(results, c.result())
		}
	}
	return results
}

func (c *child) result() Result {
	r := Result{Kind: c.GVK.Kind, Namespace: c.Namespace, Name: c.Name, State: StateProgressing}
	if c.outcome == failed {
		r.Message = c.err.Err.Error()
		if c.err.Reason != ReasonWaiting {
			r.State = StateFailed
		}
		return r
	}
	r.Action, r.Object = c.action, c.live()
	r.Message = cmp.Or(c.readiness.Words, c.whyNotNow, c.hold, c.roll.words, c.plan.Notice)
	isStillMissing := c.decision.IsWait() && c.live() == nil
	switch {
	case c.readiness.State == kinds.Failed:
		r.State = StateFailed
	case c.readiness.State == kinds.Ready && !isStillMissing:
		r.State, r.IsReady = StateReady, true
	}
	return r
}
