package upgrade

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// stallDelay is how long a parent may be unready in its place before the upgrade counts as stopped.
const stallDelay = 10 * time.Minute

// Turn is one reconcile of one parent.
type Turn struct {
	gate   *Gate
	parent *parent
	object client.Object
	stored metav1.Condition
	// isEdited is true for a spec that no reconcile has applied, and isExempt for a parent that takes no part.
	isEdited, isExempt bool

	// allowed are the children with a change that is no upgrade.
	allowed      []string
	restartsPods bool
	ended        metav1.Condition
	hasSucceeded bool
}

// Begin starts a reconcile. It returns nil if the Gate is, or if the parent is being deleted.
func (g *Gate) Begin(obj client.Object) *Turn {
	if g == nil || obj.GetDeletionTimestamp() != nil {
		g.Forget(client.ObjectKeyFromObject(obj))
		return nil
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	t := &Turn{gate: g, parent: g.parentOf(obj), object: obj, stored: ownership.Condition(obj, ConditionType)}
	last := t.stored
	if last.Type == "" { // The build before this one had no Gate.
		last = ownership.Condition(obj, "Ready")
	}
	t.isEdited = last.Type == "" || last.ObservedGeneration != 0 && last.ObservedGeneration != obj.GetGeneration()
	if t.isExempt = g.isOff || obj.GetAnnotations()[Annotation] == "now"; t.isExempt || t.isEdited {
		t.parent.isKnown, t.parent.changes = true, nil
	}
	return t
}

// Change is a new desired state for a child.
type Change struct {
	Child        string
	Desired      uint64 // is its hash
	RestartsPods bool
	// WasUpToDate is true if this process has seen the child in its desired state before.
	WasUpToDate bool
}

// Allows reports whether a change may be written now.
func (t *Turn) Allows(c Change) bool {
	p := t.parent
	first, isUpgrade := p.changes[c.Child]
	switch {
	case !p.isKnown && !isUpgrade:
		isUpgrade = !c.WasUpToDate && !strings.Contains(t.stored.Message, c.Child+dueWords)
	case first != c.Desired && !c.RestartsPods: // A failover must not wait, though it takes the child's upgrade along.
		isUpgrade = false
	}
	if !isUpgrade {
		t.allowed = append(t.allowed, c.Child)
		delete(p.changes, c.Child)
		return true
	}
	if p.changes == nil {
		p.changes = map[string]uint64{}
	}
	p.changes[c.Child], t.restartsPods = c.Desired, t.restartsPods || c.RestartsPods
	return hasPlace(t.stored)
}

// End returns the condition to write. A place is given back only by Commit, once that is stored.
func (t *Turn) End(ctx context.Context, r Report) (_ metav1.Condition, err error) {
	for i, child := range r.Children {
		r.Children[i].isDue = child.State != "" && child.State != Kept &&
			(t.isEdited || slices.Contains(t.allowed, child.Name) || strings.Contains(t.stored.Message, child.Name+dueWords))
	}
	g, p := t.gate, t.parent
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := g.load(ctx, t.object); err != nil {
		return t.ended, err
	}
	t.ended, p.restartsPods = r.Condition(), p.restartsPods || t.restartsPods
	// A reconcile that is cut short, as by an error of the reconciler's own, has not shown all changes.
	p.isKnown = p.isKnown || r.IsComplete && !r.has(func(c Child) bool { return c.State == Pending })
	switch {
	case t.isExempt:
	case hasPlace(t.stored):
		g.place(p)
		t.followUpgrade(ctx, r)
	case t.ended.Reason == Queued:
		t.askForPlace(r)
	}
	return t.ended, nil
}

func (t *Turn) isUp(r Report) bool {
	return !r.has(func(c Child) bool {
		_, isChanged := t.parent.changes[c.Name]
		return isChanged && !c.IsReady
	})
}

func (t *Turn) askForPlace(r Report) {
	g, p := t.gate, t.parent
	// What this build adds or gets wrong must not make every parent look as if it had been down before.
	p.wasUp = t.isUp(r)
	wasReady := p.wasUp && (r.IsReady || t.stored.Reason == Queued || ownership.Condition(t.object, "Ready").Status == metav1.ConditionTrue)
	g.enqueue(p, wasReady)
	switch g.advance(); {
	case g.placed.Has(p) && wasReady:
		t.keepPlace(Upgrading, r)
	case g.placed.Has(p):
		t.keepPlace(UpgradingNotReady, r)
	case !wasReady:
		t.ended.Reason = QueuedNotReady
	}
}

func (t *Turn) keepPlace(reason string, r Report) {
	sentences := append([]string{"Has a place in the upgrade, until it is ready again"}, r.Holds...)
	t.ended = metav1.Condition{Type: ConditionType, Status: metav1.ConditionFalse, Reason: reason, Message: strings.Join(sentences, "; ")}
}

// followUpgrade is for a parent that has a place. A held parent keeps its place, since a repair by hand proves nothing.
func (t *Turn) followUpgrade(ctx context.Context, r Report) {
	g, p, now := t.gate, t.parent, time.Now()
	isHealthy, minReady := r.IsReady && r.Holds == nil, g.limits.minReady()
	if t.stored.Reason == UpgradingNotReady && !p.wasUp {
		isHealthy, minReady = true, 0
	} else if t.stored.Reason == UpgradingNotReady {
		isHealthy = t.isUp(r)
	}
	if !isHealthy || p.readySince.IsZero() || r.has(func(c Child) bool { return c.IsWritten }) {
		p.readySince = now
	}
	if p.placedSince.IsZero() {
		p.placedSince = now
	}
	if isHealthy && now.Sub(p.readySince) >= minReady {
		t.hasSucceeded = t.stored.Reason == Upgrading
		return
	}
	t.keepPlace(t.stored.Reason, r)
	untilStalled := p.placedSince.Add(stallDelay).Sub(now)
	g.setStopped(ctx, p, !isHealthy && (r.Holds != nil || untilStalled <= 0 || r.has(func(c Child) bool { return c.HasFailed })))
	if isHealthy {
		g.wake(p.key, p.readySince.Add(minReady).Sub(now))
	} else if p.readySince = (time.Time{}); untilStalled > 0 {
		g.wake(p.key, untilStalled)
	}
}

// Commit follows the write of the condition. Its receiver may be nil.
func (t *Turn) Commit(ctx context.Context) {
	if t == nil || t.ended.Type == "" || t.ended.Reason == Queued || t.ended.Reason == QueuedNotReady {
		return
	}
	g, p := t.gate, t.parent
	g.mu.Lock()
	defer g.mu.Unlock()
	if hasPlace(t.ended) {
		if !hasPlace(t.stored) {
			g.wake(p.key, 0) // The controller may ignore a change of the status.
		}
		return
	}
	hadPlace := g.placed.Has(p) && hasPlace(t.stored)
	if t.hasSucceeded {
		g.hasChanged, g.hasRestart = true, g.hasRestart || p.restartsPods
	}
	if hadPlace || t.ended.Reason == Applied {
		p.changes, p.restartsPods, p.placedSince, p.readySince = nil, false, time.Time{}, time.Time{}
	}
	if p.isQueued || g.placed.Has(p) {
		if hadPlace {
			g.upgraded++
		}
		g.leave(p)
		g.advance()
		g.log(ctx)
	}
}
