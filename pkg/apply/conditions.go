package apply

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
)

// maxMessage is well under what the server allows, and more than anyone reads.
const maxMessage = 4096

// verdict is the condition that Ready last returned.
type verdict struct {
	isGiven, hasError bool
	// isStalled is true if the parent is not ready for a cause that lasts until someone acts.
	isStalled bool
	ready     metav1.Condition
}

// lastingReasons are those of the errors that no retry ends.
var lastingReasons = []Reason{ReasonInvalid, ReasonInvalidPatch, ReasonNotOwned, ReasonConflict, ReasonOutdatedCRD, ReasonOutdatedCluster}

func isLasting(err error) bool {
	return slices.Contains(lastingReasons, ReasonOf(err)) || errors.Is(err, reconcile.TerminalError(nil))
}

// Ready returns the parent's Ready condition. It is True if errs holds no error, and each child is ready:
// a workload is rolled out, a Job is complete, a claim is bound, and any other kind's conditions report no problem.
//
// If it is False, its reason is that of the first error that is no wait. Without one it is TakeoverBlocked,
// or why a pod cannot start, such as ImagePullBackOff, or else ChildFailed or Progressing.
func (w *Writer) Ready(errs ...error) *metav1ac.ConditionApplyConfiguration {
	generation := w.engine.Policy.Parent.GetGeneration()
	var failures []error
	var failureMessages, waits []string
	for _, err := range flatten(errs) {
		if ReasonOf(err) == ReasonWaiting {
			waits = append(waits, err.Error())
		} else {
			failures = append(failures, err)
			failureMessages = append(failureMessages, err.Error())
		}
	}
	broken := w.ledger.describe(kinds.Failed, succeeded)
	progressing := w.ledger.describe(kinds.InProgress, succeeded, outdated)
	isTakeoverBlocked := w.ledger.awaitingTakeover() != nil
	if isTakeoverBlocked {
		waits = append(waits, w.describeTakeover(failures != nil || waits != nil))
	}

	status := metav1.ConditionFalse
	var reason string
	var messages []string
	switch {
	case failures != nil:
		reason, messages = string(ReasonOf(failures[0])), append(failureMessages, waits...)
		if _, retried := Requeue(failures...); retried != nil {
			messages = w.state.holdMessage(reason, generation, messages)
		}
	case isTakeoverBlocked:
		reason, messages = "TakeoverBlocked", waits
	case broken != nil:
		reason, messages = w.ledger.failureReason(), slices.Concat(broken, progressing, waits)
	case progressing != nil || waits != nil:
		reason, messages = "Progressing", slices.Concat(progressing, waits)
	default:
		status = metav1.ConditionTrue
		reason, messages = "Reconciled", []string{"All children are ready"}
	}
	message := truncate(strings.Join(slices.Concat(messages, w.holds(), w.ledger.notices()), "; "), maxMessage)
	w.verdict = verdict{
		isGiven: true, hasError: failures != nil, ready: metav1.Condition{Type: "Ready", Status: status, Reason: reason, Message: message},
		isStalled: isTakeoverBlocked || slices.ContainsFunc(failures, isLasting) || w.ledger.has((*child).hasFailedForGood),
	}
	return metav1ac.Condition().
		WithType("Ready").
		WithStatus(status).
		WithReason(reason).
		WithMessage(message).
		WithObservedGeneration(generation)
}

// describe returns a sentence for each child that has one of the outcomes, and is in a state.
func (l *ledger) describe(state kinds.State, outcomes ...outcome) (sentences []string) {
	for _, c := range l.children {
		if c.intent != tried && c.readiness.State == state && c.readiness.Words != "" && slices.Contains(outcomes, c.outcome) {
			sentences = append(sentences, c.String()+" "+c.readiness.Words)
		}
	}
	return sentences
}

// notices returns a sentence for each thing that a user should know, though it is no failure.
func (l *ledger) notices() []string {
	sentences := l.describe(kinds.Ready, skipped, succeeded)
	for _, c := range l.children {
		if c.plan.Notice != "" {
			sentences = append(sentences, c.String()+" "+c.plan.Notice)
		}
	}
	return sentences
}

// failureReason returns the reason of the first child that has failed.
func (l *ledger) failureReason() string {
	broken := l.all(func(c *child) bool { return c.outcome == succeeded && c.readiness.State == kinds.Failed })
	return cmp.Or(broken[0].readiness.Reason, "ChildFailed")
}
