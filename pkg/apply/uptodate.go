package apply

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/upgrade"
)

// upToDate returns the condition that says whether the desired state is applied. It returns the zero value
// for a reconciler that has not asked for it, unless that has a child which is held, kept or rolled.
func (w *Writer) upToDate(ctx context.Context) (metav1.Condition, error) {
	conditions, isStandard := ownership.ConditionsOf(w.engine.Policy.Parent)
	if !isStandard || w.turn == nil && !w.verdict.isGiven {
		return metav1.Condition{}, nil
	}
	stored := meta.FindStatusCondition(conditions, upgrade.ConditionType)
	switch {
	case w.turn != nil && !trace.IsActive(ctx):
		w.noteWholeList()
		condition, err := w.turn.End(ctx, w.reportForUpgrade())
		w.record.Build, w.record.Upgrade = w.turn.Build, w.turn.Upgrade
		return condition, err
	case w.turn != nil && stored != nil: // A diff reports no status, so a new condition would only cost a request.
		return metav1.Condition{Type: stored.Type, Status: stored.Status, Reason: stored.Reason, Message: stored.Message}, nil
	}
	condition := upgrade.Condition(w.causes())
	isOwnToReconciler := stored != nil && !upgrade.IsOurs(*stored)
	if !slices.Contains([]string{upgrade.Held, upgrade.Kept, upgrade.Rolling}, condition.Reason) || isOwnToReconciler {
		return metav1.Condition{}, nil
	}
	return condition, nil
}

// causes returns why the desired state is not applied.
func (w *Writer) causes() (causes []upgrade.Cause) {
	for _, sentence := range w.holds() {
		causes = append(causes, upgrade.Cause{Reason: upgrade.Held, Sentence: sentence})
	}
	for _, c := range w.ledger.children {
		if reason, words := c.cause(); reason != "" {
			causes = append(causes, upgrade.Cause{Reason: reason, Sentence: c.String() + " " + words})
		}
	}
	if w.hasStoppedEarly() {
		causes = append(causes, upgrade.Cause{Reason: upgrade.Pending, Sentence: "The reconciler has stopped before it named all children"})
	}
	return causes
}

// cause returns no reason for a child that is up to date. The words follow its name.
func (c *child) cause() (reason, words string) {
	switch {
	case c.isParent && c.isBlockedByPatch():
		return upgrade.Pending, "has overrides that are not applied"
	case c.isParent || c.intent == tried:
		return "", ""
	case c.decision == decide.WaitForHold:
		return upgrade.Held, c.whyNotNow
	case c.decision == decide.WaitForTurn:
		return upgrade.Queued, c.whyNotNow
	case c.outcome == failed || c.outcome == outdated || c.whyNotNow != "":
		return upgrade.Pending, cmp.Or(c.whyNotNow, "is not applied yet")
	case c.intent == unwanted && c.plan.Notice != "":
		return upgrade.Pending, c.plan.Notice
	case c.isRolling():
		return upgrade.Rolling, c.roll.words
	case c.intent == kept:
		return upgrade.Kept, "is kept as it is by the operator"
	}
	return "", ""
}

// hasStoppedEarly reports whether there may be children that the reconciler has not got to.
func (w *Writer) hasStoppedEarly() bool {
	if w.progress != listing || w.ledger.has(func(c *child) bool { return c.outcome == failed }) {
		return false
	}
	return w.verdict.hasError || w.lacksRecordedChild()
}

func (w *Writer) lacksRecordedChild() bool {
	return slices.ContainsFunc(w.record.Children, func(entry record.Child) bool {
		return !entry.IsRetained && !w.ledger.has(func(c *child) bool { return c.Name == entry.Name && c.GVK.Kind == entry.Kind })
	})
}

// isListWhole reports, at the end of a reconcile, whether all children were named or found. A reconciler may never call Sync or Prune.
func (w *Writer) isListWhole() bool {
	if w.progress != listing {
		return !w.hasSearchFailed
	}
	return !w.verdict.hasError && !w.lacksRecordedChild() && w.ledger.has((*child).isOwned)
}

func (w *Writer) noteWholeList() {
	sights := w.turn.Sights()
	if sights == nil || !w.isListWhole() {
		return
	}
	var ids []uint64
	for _, c := range w.ledger.children {
		ids = append(ids, uint64(c.id))
	}
	sights.NoteWholeList(ids)
}

func (w *Writer) reportForUpgrade() upgrade.Report {
	isListWhole := w.isListWhole()
	r := upgrade.Report{
		Causes: w.causes(), HasSeenAll: isListWhole, HasSeenAllButBadPatches: isListWhole, AreChildrenReady: true, HasError: w.verdict.hasError || !isListWhole,
		IsNew: w.isInstalling() && w.ledger.has(func(c *child) bool { return c.action == Created && !c.isParent }),
	}
	hasStatus := ownership.Condition(w.engine.Policy.Parent, "Ready").Type != "" || w.turn.Build != ""
	r.IsRestored = !hasStatus && w.ledger.has(w.hasHistory)
	for _, c := range w.ledger.children {
		if c.isParent || c.intent == tried || c.intent == mentioned {
			continue
		}
		workload, isWorkload := c.workload()
		if isWorkload {
			r.Workloads = append(r.Workloads, workload)
		}
		r.IsBehind = r.IsBehind || c.observed.IsUpgrade
		isSeen := c.intent != kept && (c.isCompared || c.outcome != failed)
		r.HasSeenAll = r.HasSeenAll && isSeen
		r.HasSeenAllButBadPatches = r.HasSeenAllButBadPatches && (isSeen || c.patchErr != nil)
		r.AreChildrenReady = r.AreChildrenReady && (c.readiness.State == kinds.Ready || workload.IsIdle)
		r.IsRolling = r.IsRolling || c.isRolling() && slices.Contains(w.turn.Upgrade.Workloads, workload.Name)
		r.HasFailed = r.HasFailed || c.hasFailedForGood()
		isUnwritten := c.outcome == failed || c.outcome == outdated || c.decision == decide.KeepSelector
		r.HasError = r.HasError || isUnwritten && (c.err == nil || c.err.Reason != ReasonWaiting || w.turn.HasTurn())
	}
	return r
}

// hasHistory is false for a workload that was only just made, by a first reconcile that was cut short.
func (w *Writer) hasHistory(c *child) bool {
	found := c.plan.Before
	if !c.observed.Exists || found == nil || kinds.Of(c.GVK).Rollout == nil {
		return false
	}
	return found.GetGeneration() > 1 || ownership.MadeFor(found) != w.engine.Policy.Parent.GetUID()
}

// workload counts a Job too, and a custom resource, whose controller may do anything with a change.
func (c *child) workload() (workload upgrade.Workload, isWorkload bool) {
	kind := kinds.Of(c.GVK)
	isRestarted := c.observed.IsUpgrade && c.plan.RestartsPods
	if c.intent == unwanted || kind.Rollout == nil && !isRestarted {
		return workload, false
	}
	workload.Name = c.GVK.Kind + "/" + c.Name
	workload.IsChanged = isRestarted || c.observed.IsUpgrade && c.live() == nil
	if kind.Rollout != nil && c.live() != nil {
		workload.Rollout = kind.Rollout(c.live())
		workload.IsManual = workload.IsManual && c.rolling == nil
	}
	return workload, true
}
