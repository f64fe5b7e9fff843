package apply

import (
	"cmp"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
)

// decide says for each of some children whether its need is met now. The rules are in the package decide.
// They see every child of this reconcile, since what is done for one may depend on the others.
func (w *Writer) decide(children []*child) {
	if !slices.ContainsFunc(children, func(c *child) bool { return c.observed.Need != decide.Nothing }) {
		return
	}
	decisions := decide.Decide(w.observed, w.ledger.observations())
	for i, c := range w.ledger.children {
		if c.outcome == pending && slices.Contains(children, c) {
			c.setDecision(decisions[i])
		}
	}
}

func (l *ledger) observations() []decide.Observation {
	observations := make([]decide.Observation, len(l.children))
	for i, c := range l.children {
		observations[i] = c.observed
		observations[i].HasFailed = c.intent == applied && !c.isParent && c.outcome == failed && !c.decision.IsWait()
	}
	return observations
}

func (c *child) setDecision(decision decide.Decision) {
	c.decision = decision
	switch decision {
	case decide.WaitForHold:
		c.whyNotNow = cmp.Or(c.hold, "is held with its parent")
	case decide.WaitForTurn:
		c.whyNotNow = "waits for its turn to be upgraded"
	case decide.WaitForTakeover:
		c.whyNotNow = "is not taken over yet"
	case decide.WaitForPods:
		c.whyNotNow = "is no longer wanted, and stays while " + c.user + " needs it"
	case decide.KeepSelector:
		c.whyNotNow = "gets its new selector once the pods have its labels"
	}
}
