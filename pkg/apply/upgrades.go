package apply

import (
	"context"
	"hash/maphash"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/upgrade"
)

// UpgradeAnnotation on a parent, with the value "now", upgrades it at once, and frees its place for the next parent.
// The operator removes it once the parent is up to date.
const UpgradeAnnotation = upgrade.Annotation

// UpgradeLimits is how fast a new build of the operator changes the parents that exist.
//
// The environment variable SSA_UPGRADES overrides it, as in "first=1,percent=25,minReadySeconds=60", or "off".
type UpgradeLimits struct {
	// First is how many parents are upgraded at a time until one has succeeded. It is at least 1.
	First int
	// Percent is how many of all parents are upgraded at a time after that, rounded up. It is at least First.
	Percent int
	// MinReadySeconds is how long a parent must stay ready to have succeeded.
	MinReadySeconds int
}

// LimitUpgrades has a new build of the operator change a few parents at a time, and stop at the first that fails.
// Call it after Setup, and pass it to the controller builder's WatchesRawSource. The reconciler must apply
// [Writer.Ready] with [Writer.Status], which then adds the condition UpToDate.
//
// A change is part of an upgrade if this process's first reconcile of a parent finds it, and the spec is not new.
// Later changes, repairs and missing children never wait.
func (a *Applier) LimitUpgrades(limits UpgradeLimits) source.Source {
	if a.cluster.Manager == nil {
		panic("apply: Applier.Setup must be called before LimitUpgrades")
	}
	a.upgrades = upgrade.NewGate(a.cluster.Manager, upgrade.Limits(limits))
	return a.upgrades
}

// isQueued reports whether a child's need is part of an upgrade, for which it is not the parent's turn.
// A diff passes the queue, and so shows the whole upgrade.
func (w *Writer) isQueued(ctx context.Context, c *child) bool {
	mayBeUpgrade := c.plan.Need == decide.Change || c.plan.Need == decide.Run || c.plan.Need == decide.Removal
	if !mayBeUpgrade || w.turn == nil || trace.IsActive(ctx) {
		return false
	}
	return !w.turn.Allows(upgrade.Change{
		Child: c.String(), Desired: maphash.Bytes(seed, c.JSON), RestartsPods: c.plan.RestartsPods,
		WasUpToDate: w.state.lastApply(c.id).hasExisted,
	})
}

// upToDate returns the condition that says whether the desired state is applied. It returns the zero value
// for a reconciler that has not asked for it, unless that has a child which is held or kept.
func (w *Writer) upToDate(ctx context.Context) (metav1.Condition, error) {
	if w.turn != nil && !w.verdict.isGiven {
		w.verdict = verdict{isReady: w.ledger.isAllReady(), isComplete: true}
	}
	report := upgrade.Report{Holds: w.holds(), IsReady: w.verdict.isReady, IsComplete: w.verdict.isComplete}
	for _, c := range w.ledger.children {
		if state, matters := c.forUpgrade(); matters {
			report.Children = append(report.Children, state)
		}
	}
	if w.hasStoppedEarly() {
		report.Children = append(report.Children, upgrade.Child{Name: "The reconciler", State: upgrade.Pending, Words: "has stopped before it named all children"})
	}
	conditions, isStandard := ownership.ConditionsOf(w.engine.Policy.Parent)
	if !isStandard || w.turn == nil && !w.verdict.isGiven {
		return metav1.Condition{}, nil
	}
	stored := meta.FindStatusCondition(conditions, upgrade.ConditionType)
	switch {
	case w.turn != nil && !trace.IsActive(ctx):
		return w.turn.End(ctx, report)
	case w.turn != nil && stored != nil: // A diff reports no status, so a new condition would only cost a request.
		return metav1.Condition{Type: stored.Type, Status: stored.Status, Reason: stored.Reason, Message: stored.Message}, nil
	}
	condition := report.Condition()
	isOwnToReconciler := stored != nil && !upgrade.IsOurs(*stored)
	if condition.Reason != upgrade.Held && condition.Reason != upgrade.Kept || isOwnToReconciler {
		return metav1.Condition{}, nil
	}
	return condition, nil
}

// hasStoppedEarly reports whether there may be children that the reconciler has not got to.
func (w *Writer) hasStoppedEarly() bool {
	if w.progress != listing || w.ledger.has(func(c *child) bool { return c.outcome == failed }) {
		return false
	}
	isUnnamed := func(entry record.Child) bool {
		return !entry.IsRetained && !w.ledger.has(func(c *child) bool { return c.Name == entry.Name && c.GVK.Kind == entry.Kind })
	}
	return !w.verdict.isComplete || slices.ContainsFunc(w.record.Children, isUnnamed)
}

// forUpgrade returns what an upgrade needs to know about an object. Most objects are ready and up to date, and do not matter.
func (c *child) forUpgrade() (state upgrade.Child, matters bool) {
	state = upgrade.Child{
		IsReady: c.readiness.State == kinds.Ready, HasFailed: c.readiness.State == kinds.Failed,
		IsWritten: c.action == Created || c.action == Configured,
	}
	switch {
	case c.isParent || c.intent == tried:
		return state, false
	case c.decision == decide.WaitForHold:
		state.State, state.Words = upgrade.Held, c.whyNotNow
	case c.decision == decide.WaitForTurn:
		state.State, state.Words = upgrade.Queued, c.whyNotNow
	case c.outcome == failed:
		state.State, state.HasFailed = upgrade.Pending, c.err.Reason != ReasonWaiting && c.err.Reason != ReasonStale
	case c.whyNotNow != "" || c.outcome == outdated:
		state.State, state.Words = upgrade.Pending, c.whyNotNow
	case c.intent == kept:
		state.State, state.Words = upgrade.Kept, "is kept as it is by the operator"
	case state.IsReady && !state.IsWritten:
		return state, false
	}
	state.Name = c.String()
	return state, true
}
