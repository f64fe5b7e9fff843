package upgrade

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/metrics"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
)

// Turn is one reconcile of one parent.
type Turn struct {
	queue      *Queue
	parent     *parent
	object     client.Object
	fieldOwner string
	isExempt   bool

	// Build and Upgrade are for the parent's record. End brings them up to date.
	Build   string
	Upgrade record.Upgrade
	isEnded bool
}

// Begin starts a reconcile. It returns nil if the Queue is, or if the parent is being deleted.
func (q *Queue) Begin(obj client.Object, fieldOwner string) *Turn {
	if q == nil || obj.GetDeletionTimestamp() != nil {
		q.Forget(client.ObjectKeyFromObject(obj))
		return nil
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	p := q.parentOf(obj, fieldOwner)
	return &Turn{
		queue: q, parent: p, object: obj, fieldOwner: fieldOwner, Build: p.build, Upgrade: p.saved,
		isExempt: q.isOff || obj.GetAnnotations()[Annotation] == "now",
	}
}

// Sights returns nil for a parent that this build has brought up to date. Such a parent never waits.
func (t *Turn) Sights() *Sights {
	if t.Build == t.queue.limits.Build {
		return nil
	}
	return &t.parent.sights
}

// HasTurn reports whether the changes of an upgrade may be written now.
func (t *Turn) HasTurn() bool {
	u := t.Upgrade
	// The parent that has stopped another build gets this one at once, since that is what may repair it.
	return t.isExempt || u.State == record.Stopped || u.State == record.Upgrading && u.Build == t.queue.limits.Build
}

// End works out what the status is to say. A place is given back only by Commit, once that is stored.
func (t *Turn) End(ctx context.Context, r Report) (metav1.Condition, error) {
	q, p := t.queue, t.parent
	q.mu.Lock()
	defer q.mu.Unlock()
	if err := q.load(ctx, t.object, t.fieldOwner); err != nil {
		return metav1.Condition{}, err
	}
	if q.unseen.Has(p) {
		q.unseen.Delete(p)
		q.lastSight = time.Now()
	}
	q.unready.Delete(p)
	isWaiting := r.IsBehind && !t.HasTurn()

	switch u := t.Upgrade; {
	case t.isExempt:
		t.consent(r)
	case !u.State.HasPlace() && u.State != record.Consented && q.stops.Has(q.nameOf(p).String()):
		t.inheritStop(r)
	case isWaiting:
		t.askForPlace(r)
	case u.State.HasPlace():
		t.followPlace(r)
	case u.State == record.Queued && !r.HasSeenAll: // The reconciler has stopped before the children that wait.
		t.skipTurn()
	case r.IsRestored && u.State == "":
		t.Upgrade = record.Upgrade{Build: q.limits.Build, State: record.Restored}
		t.watch(r)
	case u.Build != q.limits.Build || u.State == record.Queued:
		t.Upgrade = record.Upgrade{}
	default:
		t.watch(r)
	}
	t.Build = t.buildAfter(r, isWaiting)
	t.isEnded = true
	q.advance()
	if t.Upgrade.State == record.Queued && !isWaiting {
		return Condition(r.Causes), nil
	}
	return Condition(append(causesOf(t.Upgrade), r.Causes...)), nil
}

// buildAfter returns no build while the children may have parts of two, so that going back is an upgrade too.
func (t *Turn) buildAfter(r Report, isWaiting bool) string {
	this := t.queue.limits.Build
	switch {
	case t.Build == this:
		return this
	case t.Upgrade.State.HasPlace():
		return ""
	case !isWaiting && (r.HasSeenAll || r.IsNew):
		return this
	case t.HasTurn():
		return ""
	}
	return t.Build
}

func (t *Turn) askForPlace(r Report) {
	q, p := t.queue, t.parent
	u := record.Upgrade{Build: q.limits.Build, State: record.Queued, Standing: r.standing(), Workloads: r.changedWorkloads()}
	u.Edit = p.sights.edit()
	// A parent that a build may have broken is the one to try first, and its present state says nothing about it.
	hadPlace := t.Upgrade.State.HasPlace() && t.Upgrade.Standing == record.Sound
	u.WasInterrupted = t.Upgrade.WasInterrupted || hadPlace || r.IsRestored && r.HasFailed
	if u.WasInterrupted && u.Standing == record.Degraded {
		u.Standing = record.Sound
	}
	q.enqueue(p, u)
	q.advance()
	if q.placed.Has(p) {
		u.State, u.Edit, u.WasInterrupted = record.Upgrading, "", false
		p.isPlaceUnused = false
	} else {
		u.StoppedBy = q.stoppedBy
	}
	t.Upgrade = u
}

// inheritStop is for a parent that was made again or restored, after one of its name had stopped the upgrade.
// Without the place, it would wait for a proof that only it can give.
func (t *Turn) inheritStop(r Report) {
	t.Upgrade = record.Upgrade{Build: t.queue.limits.Build, State: record.Stopped, Workloads: r.changedWorkloads()}
	t.queue.place(t.parent)
}

// skipTurn keeps a parent from blocking the line while its reconciler fails.
func (t *Turn) skipTurn() {
	t.queue.leave(t.parent)
	t.parent.asked = record.Upgrade{}
}

// consent is for a parent that takes no place. It may still prove the build.
func (t *Turn) consent(r Report) {
	q, u := t.queue, t.Upgrade
	switch {
	case q.isOff:
		t.Upgrade = record.Upgrade{}
	case r.IsBehind || u.State.HasPlace() || u.State == record.Queued:
		t.Upgrade = record.Upgrade{Build: q.limits.Build, State: record.Consented, Workloads: union(u.Workloads, r.changedWorkloads())}
		t.parent.readySince = time.Time{}
		if t.Upgrade.Workloads == nil && r.isIdle() {
			t.Upgrade.Standing = record.Idle
		}
	}
	if t.Upgrade.State == record.Consented {
		t.watch(r)
	}
}

// Commit follows the write of the status. Its receiver may be nil.
func (t *Turn) Commit(ctx context.Context) {
	if t == nil || !t.isEnded {
		return
	}
	q, p := t.queue, t.parent
	q.mu.Lock()
	defer q.mu.Unlock()
	before := p.saved
	p.build, p.saved = t.Build, t.Upgrade
	if p.build == q.limits.Build {
		p.sights = Sights{}
	}
	if q.parents[p.key] != p || p.saved.State == record.Queued {
		return
	}

	t.commitStop(ctx, before)
	switch {
	case p.saved.State.HasPlace():
		p.asked = record.Upgrade{}
		if !before.State.HasPlace() || before.Build != p.saved.Build {
			q.wake(p.key, 0) // The controller may ignore a change of the status.
		}
	case p.ticket != nil || q.placed.Has(p):
		p.sights.endWaits()
		if before.State.HasPlace() {
			q.upgraded++
		}
		q.leave(p)
		q.log(ctx)
	case t.isExempt:
		p.sights.endWaits()
	}
	q.advance()
}

// commitStop starts or ends the stop that is due to this parent.
func (t *Turn) commitStop(ctx context.Context, before record.Upgrade) {
	q, p := t.queue, t.parent
	isNewProof := p.saved.State == record.Proved && before.State != record.Proved
	if isNewProof {
		q.proved.Insert(kindsOf(p.saved)...)
	}
	if p.saved.State != record.Stopped && len(q.stops) == 0 {
		return
	}
	name := q.nameOf(p).String()
	stops := q.stops.Clone().Delete(name)
	// A proof that someone has asked for ends the stops of parents that are gone, since nothing else could.
	if isNewProof && before.State == record.Consented {
		stops = sets.New[string]()
		for other := range q.placed {
			if other.saved.State == record.Stopped {
				stops.Insert(q.nameOf(other).String())
			}
		}
	}
	if p.saved.State == record.Stopped {
		stops.Insert(name)
		metrics.SetPlace(q.nameOf(p), metrics.Stopped)
	}
	q.setStops(ctx, stops)
}
