package upgrade

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ConditionType names the condition in which each parent records its progress in an upgrade.
const ConditionType = "UpToDate"

// The reasons of that condition. Those that end in NotReady are for a parent that was not ready before.
const (
	Applied           = "Applied"
	Pending           = "Pending"
	Kept              = "Kept"
	Held              = "Held"
	Queued            = "Queued"
	QueuedNotReady    = "QueuedNotReady"
	Upgrading         = "Upgrading"
	UpgradingNotReady = "UpgradingNotReady"
)

// reasons is in rising order: of two that hold, the later one is reported.
var reasons = []string{Applied, Kept, Pending, Queued, QueuedNotReady, Held, Upgrading, UpgradingNotReady}

// IsOurs tells this condition from one of the same type that a reconciler states itself.
func IsOurs(c metav1.Condition) bool { return slices.Contains(reasons, c.Reason) }

func hasPlace(c metav1.Condition) bool { return c.Reason == Upgrading || c.Reason == UpgradingNotReady }

// dueWords follow the name of a child whose change is no upgrade. A later process reads them, and does not queue it.
const dueWords = " is not applied yet"

// maxMessage is well under what the server allows.
const maxMessage = 4096

// Report is the outcome of a reconcile.
type Report struct {
	// Children may leave out those that are ready, up to date, and were not written.
	Children []Child
	Holds    []string
	// IsComplete is true if the reconciler met no error.
	IsReady, IsComplete bool
}

// Child is the outcome for one object.
type Child struct {
	Name string
	// State is the reason why it is not up to date, if it is not, and Words follow its name.
	State, Words                  string
	IsReady, HasFailed, IsWritten bool

	isDue bool
}

// Condition says whether the desired state is applied, and if not, to which child and why.
func (r Report) Condition() metav1.Condition {
	reason, sentences := Applied, slices.Clone(r.Holds)
	if r.Holds != nil {
		reason = Held
	}
	for _, child := range r.Children {
		sentence := child.Name + " " + cmp.Or(child.Words, "could not be applied")
		if child.isDue {
			sentence = child.Name + dueWords
		}
		if child.State != "" && !slices.Contains(sentences, sentence) {
			sentences = append(sentences, sentence)
		}
		if slices.Index(reasons, child.State) > slices.Index(reasons, reason) {
			reason = child.State
		}
	}
	if reason == Applied {
		return metav1.Condition{Type: ConditionType, Status: metav1.ConditionTrue, Reason: reason, Message: "The desired state is applied"}
	}
	message := strings.Join(sentences, "; ")
	return metav1.Condition{
		Type: ConditionType, Status: metav1.ConditionFalse, Reason: reason, Message: strings.ToValidUTF8(message[:min(len(message), maxMessage)], ""),
	}
}

func (r Report) has(matches func(Child) bool) bool { return slices.ContainsFunc(r.Children, matches) }
