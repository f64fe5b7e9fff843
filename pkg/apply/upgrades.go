package apply

import (
	"context"
	"hash/maphash"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/upgrade"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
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

// checkQueue is a gate. A diff passes it, and so shows the whole upgrade.
func (w *Writer) checkQueue(ctx context.Context, req *request, p write.Proposal) error {
	if w.turn == nil || trace.IsActive(ctx) || p.Purpose == write.Repair || p.Purpose == write.Creation || p.Purpose == write.Adoption ||
		w.write.Policy.Parent.GetDeletionTimestamp() != nil {
		return nil
	}
	if !w.turn.Allows(upgrade.Change{
		Child: req.String(), Desired: maphash.Bytes(seed, req.JSON), RestartsPods: p.RestartsPods,
		WasUpToDate: w.state.lastApply(w.ledger.idOf(req.Target)).hasExisted,
	}) {
		return req.entry.putOff(byQueue, "waits for its turn to be upgraded")
	}
	return nil
}

// upToDate returns the condition that says whether the desired state is applied. It returns the zero value
// for a reconciler that has not asked for it, unless that has a child which is held or kept.
func (w *Writer) upToDate(ctx context.Context) (metav1.Condition, error) {
	if w.turn != nil && !w.verdict.isGiven {
		w.verdict = verdict{isReady: w.ledger.isAllReady(), isComplete: true}
	}
	report := upgrade.Report{Holds: w.holds(), IsReady: w.verdict.isReady, IsComplete: w.verdict.isComplete}
	for _, e := range w.ledger.entries {
		if child, matters := e.forUpgrade(); matters {
			report.Children = append(report.Children, child)
		}
	}
	conditions, isStandard := ownership.ConditionsOf(w.write.Policy.Parent)
	if !isStandard || w.turn == nil && !w.verdict.isGiven {
		return metav1.Condition{}, nil
	} else if w.turn != nil && !trace.IsActive(ctx) {
		return w.turn.End(ctx, report)
	}
	condition, stored := report.Condition(), meta.FindStatusCondition(conditions, upgrade.ConditionType)
	isOwnToReconciler := stored != nil && !upgrade.IsOurs(*stored)
	if condition.Reason != upgrade.Held && condition.Reason != upgrade.Kept || isOwnToReconciler {
		return metav1.Condition{}, nil
	}
	return condition, nil
}

// forUpgrade returns what an upgrade needs to know about an object. Most objects are ready and up to date, and do not matter.
func (e *entry) forUpgrade() (child upgrade.Child, matters bool) {
	child = upgrade.Child{
		IsReady: e.readiness.State == kinds.Ready, HasFailed: e.readiness.State == kinds.Failed,
		IsWritten: e.action == Created || e.action == Configured,
	}
	switch {
	case e.isParent || e.intent == tried:
		return child, false
	case e.deferral != 0:
		child.State, child.Words = map[deferral]string{byHold: upgrade.Held, byQueue: upgrade.Queued, byTakeover: upgrade.Pending}[e.deferral], e.deferralWords
	case e.outcome == failed || e.outcome == outdated:
		child.State, child.HasFailed = upgrade.Pending, e.outcome == failed && ReasonOf(e.err) != ReasonWaiting && ReasonOf(e.err) != ReasonStale
	case e.intent == kept:
		child.State, child.Words = upgrade.Kept, "is kept as it is by the operator"
	case child.IsReady && !child.IsWritten:
		return child, false
	}
	child.Name = e.String()
	return child, true
}
