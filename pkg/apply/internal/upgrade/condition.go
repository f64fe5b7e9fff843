package upgrade

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
)

// ConditionType names the condition that says whether a parent's desired state is applied.
const ConditionType = "UpToDate"

// The reasons of that condition. Those that end in NotReady are for a parent that was not ready before.
const (
	Applied           = "Applied"
	Pending           = "Pending"
	Rolling           = "Rolling"
	Kept              = "Kept"
	Held              = "Held"
	Queued            = "Queued"
	QueuedNotReady    = "QueuedNotReady"
	Upgrading         = "Upgrading"
	UpgradingNotReady = "UpgradingNotReady"
)

// reasons is in rising order: of two that hold, the later one is reported.
var reasons = []string{Applied, Kept, Pending, Rolling, Queued, QueuedNotReady, Held, Upgrading, UpgradingNotReady}

// IsOurs tells this condition from one of the same type that a reconciler states itself.
func IsOurs(c metav1.Condition) bool { return slices.Contains(reasons, c.Reason) }

// maxMessage is well under what the server allows.
const maxMessage = 4096

// Cause is why a parent is not up to date.
type Cause struct{ Reason, Sentence string }

// Condition says whether the desired state is applied, and if not, to which child and why.
func Condition(causes []Cause) metav1.Condition {
	if len(causes) == 0 {
		return metav1.Condition{Type: ConditionType, Status: metav1.ConditionTrue, Reason: Applied, Message: "The desired state is applied"}
	}
	reason := Applied
	var sentences []string
	for _, cause := range causes {
		if !slices.Contains(sentences, cause.Sentence) {
			sentences = append(sentences, cause.Sentence)
		}
		if slices.Index(reasons, cause.Reason) > slices.Index(reasons, reason) {
			reason = cause.Reason
		}
	}
	message := strings.Join(sentences, "; ")
	message = strings.ToValidUTF8(message[:min(len(message), maxMessage)], "")
	return metav1.Condition{Type: ConditionType, Status: metav1.ConditionFalse, Reason: reason, Message: message}
}

var editSentences = map[record.Edit]string{
	record.EditWaits:   "An edit waits for the upgrade",
	record.EditMayWait: "The spec was edited while the operator was down, so a part of that edit may wait for the upgrade",
}

// causesOf returns what a parent's part in an upgrade adds to those of its children.
func causesOf(u record.Upgrade) (causes []Cause) {
	queued, upgrading := Queued, Upgrading
	if u.Standing == record.Degraded {
		queued, upgrading = QueuedNotReady, UpgradingNotReady
	}
	switch u.State {
	case record.Upgrading:
		return []Cause{{upgrading, "Has a place in the upgrade, until its pods run the new build and have stayed ready"}}
	case record.Stopped:
		return []Cause{{upgrading, "Has stopped the upgrade, until its pods run the new build and have stayed ready"}}
	case record.Queued:
		if u.Edit != "" {
			causes = append(causes, Cause{queued, editSentences[u.Edit] + ". To let it through with the new build, annotate the parent with " + Annotation + "=now"})
		}
		if u.StoppedBy != "" {
			return append(causes, Cause{queued, "The upgrade was stopped by " + u.StoppedBy})
		}
		return append(causes, Cause{queued, "Waits for a place in the upgrade"})
	}
	return nil
}

// placeInCondition is for a parent that has no record. Its condition is then all that shows its place.
func placeInCondition(c metav1.Condition, build string) record.Upgrade {
	switch c.Reason {
	case Upgrading:
		return record.Upgrade{Build: build, State: record.Upgrading}
	case UpgradingNotReady:
		return record.Upgrade{Build: build, State: record.Upgrading, Standing: record.Degraded}
	}
	return record.Upgrade{}
}
