package apply

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/metrics"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// Flux and Helm judge a parent with the library kstatus. It takes a Ready that is False for work in progress, and knows two
// more conditions for the other cases. Each of those is present only while it is True.

// addedConditions returns those that go out beside the reconciler's own. upToDate may be the zero value.
func (w *Writer) addedConditions(status *child, upToDate metav1.Condition) (added []metav1.Condition) {
	if upToDate.Type != "" {
		added = append(added, upToDate)
	}
	cause := w.verdict.ready
	switch {
	case !w.verdict.isGiven:
		return added
	case cause.Status == metav1.ConditionFalse && w.verdict.isStalled:
		cause.Type = "Stalled"
	case cause.Status == metav1.ConditionTrue && upToDate.Status == metav1.ConditionFalse && w.isSpecWaiting():
		cause = upToDate
		cause.Type = "Reconciling"
	default:
		return added
	}
	cause.Status = metav1.ConditionTrue
	if _, isStandard := ownership.ConditionsOf(w.engine.Policy.Parent); !isStandard || status.statesKstatus() {
		return added
	}
	return append(added, cause)
}

// isSpecWaiting is false for a parent that only waits for a new build of the operator. It has all that its spec asks for.
func (w *Writer) isSpecWaiting() bool {
	return w.record.Upgrade.Edit != "" || w.ledger.has(func(c *child) bool {
		return c.isWanted() && (c.isRolling() || c.whyNotNow != "" && c.decision != decide.WaitForTurn)
	})
}

// statesKstatus reports whether the reconciler sets one of the two conditions itself.
func (c *child) statesKstatus() bool {
	return slices.ContainsFunc(content.AsList(content.Field(c.desiredContent(), "status", "conditions")), func(condition content.Value) bool {
		name := content.Field(condition, "type")
		return name == "Stalled" || name == "Reconciling"
	})
}

// reportConditions comes before the status is written, so that an alert also fires if that write fails.
func (w *Writer) reportConditions(status *child, upToDate metav1.Condition) {
	if !w.verdict.isGiven || status.engine.Server.IsDryRun() {
		return
	}
	w.state.setName(w.parent)
	metrics.SetConditions(w.parent, w.verdict.ready.Status == metav1.ConditionTrue, upToDate.Status != metav1.ConditionFalse)
}
