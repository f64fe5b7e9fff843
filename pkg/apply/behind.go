package apply

import (
	"cmp"
	"context"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/upgrade"
)

// observeUpgrade finds which needs are part of an upgrade, for a parent whose record names another build.
// A diff passes the queue, and so shows the whole upgrade.
func (w *Writer) observeUpgrade(ctx context.Context, children []*child) {
	if w.turn == nil || w.turn.Sights() == nil || trace.IsActive(ctx) || w.isInstalling() {
		return
	}
	sights := w.turn.Sights()
	w.observed.HasTurn = w.turn.HasTurn()
	children = slices.DeleteFunc(slices.Clone(children), func(c *child) bool { return c.isParent || c.intent == tried })

	// A Service must not get a port that the pods lack, so an edit waits whole if a part of it does.
	isEditWaiting := slices.ContainsFunc(children, func(c *child) bool {
		_, rest := c.plan.Split()
		return c.outcome == pending && c.mayWait() && sights.Of(uint64(c.id)).IsEdited(rest)
	})
	for _, c := range children {
		if err := w.observeSight(ctx, c, sights, isEditWaiting); err != nil {
			c.isCompared = false
			w.fail(c, err)
		}
	}
	w.releaseNeeded(children)
}

func (w *Writer) observeSight(ctx context.Context, c *child, sights *upgrade.Sights, isEditWaiting bool) error {
	sight := sights.Of(uint64(c.id))
	switch {
	case c.outcome == failed || c.plan.IsOutdated: // These show nothing of what the build does.
		return nil
	case c.observed.Need == decide.Creation && w.wasDeleted(c):
		*sight = upgrade.Sight{} // It is made again at once, and is then another object.
		return nil
	case !c.mayWait() || sight.IsKnown && !sight.Waits && !isEditWaiting:
		sight.Pass()
		return nil
	}

	safe, rest := c.plan.Split()
	urgent, err := w.urgentFields(ctx, c, safe)
	if err != nil {
		return err
	}
	// A failover while the operator was down may be all that has changed, and then the build leaves the child alone.
	if !sight.IsKnown && len(urgent) > 0 {
		isAll, err := c.engine.ChangesOnly(ctx, c.plan, urgent)
		if err != nil {
			return err
		}
		if isAll {
			sight.Pass()
			return nil
		}
	}
	// An edit from before the first sight cannot be told from the build, and so waits with it.
	if !sight.IsKnown && len(urgent) == 0 && w.hasNewSpec() {
		sights.Earlier = cmp.Or(sights.Earlier, record.EditMayWait)
	}
	if sight.Waits && !isEditWaiting {
		sight.NoteSafeEdits(safe, c.liveContent())
	} else {
		sight.Wait(safe, rest)
	}
	c.observed.IsUpgrade = true
	c.safePart = w.forOldPods(c, sight.Due)
	maps.Copy(c.safePart, urgent)
	return nil
}

// mayWait is false for a child that is up to date or only needs a repair.
func (c *child) mayWait() bool {
	need := c.observed.Need
	return need != decide.Nothing && need != decide.Repair && need != decide.Adoption && !c.options.has(Immediate)
}

// wasDeleted is true in doubt for a parent whose type has no record, since a child that was deleted must come back.
func (w *Writer) wasDeleted(c *child) bool { return c.observed.WasChild || !w.record.isSupported }

// releaseNeeded lets a new child be made with one that does not wait, and could not work without it.
func (w *Writer) releaseNeeded(children []*child) {
	for _, user := range children {
		if user.observed.IsUpgrade || user.observed.Need != decide.Creation && user.observed.Need != decide.Change {
			continue
		}
		for _, c := range w.dependenciesOf(user, children) {
			if c.observed.Need == decide.Creation {
				c.observed.IsUpgrade = false
			}
		}
	}
}

// isInstalling reports whether a parent has nothing running yet that a build could break. Its first reconcile may have been cut short.
func (w *Writer) isInstalling() bool {
	ready := ownership.Condition(w.engine.Policy.Parent, "Ready")
	if w.turn.Build != "" || w.turn.Upgrade.State != "" || ready.Status == metav1.ConditionTrue {
		return false
	}
	if ready.Type == "" && !w.ledger.has(w.isFromEarlierBuild) {
		return true
	}
	isWorkload := func(c *child) bool { return kinds.Of(c.GVK).Rollout != nil }
	if w.progress != listing && w.ledger.has(isWorkload) {
		return !w.ledger.has(func(c *child) bool { return c.observed.Exists && isWorkload(c) })
	}
	hasChildren := w.ledger.has(func(c *child) bool { return c.observed.Exists && !c.Retain })
	return !hasChildren && (w.progress != listing || ready.Type == "")
}

// isFromEarlierBuild is false for a child that this build may have made for this very parent.
func (w *Writer) isFromEarlierBuild(c *child) bool {
	if !c.observed.Exists {
		return false
	}
	isUnchanged := c.intent == applied && c.isCompared && c.observed.Need == decide.Nothing
	return !isUnchanged || ownership.MadeFor(c.live()) != w.engine.Policy.Parent.GetUID()
}

// hasNewSpec reports whether the parent was edited since its status was written.
func (w *Writer) hasNewSpec() bool {
	parent := w.engine.Policy.Parent
	seen := ownership.Condition(parent, "Ready").ObservedGeneration
	return seen != 0 && seen != parent.GetGeneration()
}
