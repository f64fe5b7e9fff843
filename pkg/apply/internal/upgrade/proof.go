package upgrade

import (
	"time"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
)

// stallDelay is how long a parent may be unready before the upgrade counts as stopped.
const stallDelay = 10 * time.Minute

// followPlace is for a parent that has a place. It keeps that until it has proved the build, if it can.
func (t *Turn) followPlace(r Report) {
	q, u := t.queue, &t.Upgrade
	q.place(t.parent)
	if u.Build != q.limits.Build { // A new build gets a new try.
		u.Build, u.State = q.limits.Build, record.Upgrading
	}
	u.Workloads = union(u.Workloads, r.changedWorkloads())

	// Such a parent may never be ready, or have new pods. It need not be if nothing depends on what becomes of it.
	isExcused := u.Standing != record.Sound && (q.isProvedFor(*u) || q.queued() == 0)
	isReady := r.isReady() || isExcused && u.Standing == record.Degraded && r.HasSeenAll
	isRolledOut := r.isRolledOut(u.Workloads)
	isDone := isReady && (isRolledOut || isExcused)
	if !t.hasLasted(isDone) {
		if !isDone && (r.HasFailed || r.isHeld() || t.hasStalled()) {
			u.State = record.Stopped
		}
		return
	}
	if isRolledOut && r.isReady() && !r.isIdle(u.Workloads) {
		t.prove(r)
	} else {
		t.Upgrade = record.Upgrade{}
	}
}

// watch is for a parent that has the build and no place.
func (t *Turn) watch(r Report) {
	q, u := t.queue, &t.Upgrade
	switch {
	case u.State == record.Consented:
		if t.hasLasted(r.isReady() && r.isRolledOut(u.Workloads) && !r.isIdle(u.Workloads)) {
			t.prove(r)
		}
	case r.AreChildrenReady:
		t.parent.unreadySince = time.Time{}
	case q.queued() > 0 && (r.HasFailed || t.hasStalled()):
		u.State = record.Stopped
		t.parent.readySince = time.Time{}
		q.place(t.parent)
		q.unready.Insert(t.parent)
	default:
		q.unready.Insert(t.parent)
	}
}

// prove counts only the workloads that have pods.
func (t *Turn) prove(r Report) {
	t.Upgrade = record.Upgrade{Build: t.Upgrade.Build, State: record.Proved, Workloads: r.withPods(t.Upgrade.Workloads)}
}

// hasLasted reports whether a parent has been in a good state for MinReadySeconds.
func (t *Turn) hasLasted(isGood bool) bool {
	p := t.parent
	if !isGood {
		p.readySince = time.Time{}
		return false
	}
	p.unreadySince = time.Time{}
	return t.hasPassed(&p.readySince, t.queue.limits.minReady())
}

func (t *Turn) hasStalled() bool { return t.hasPassed(&t.parent.unreadySince, stallDelay) }

// hasPassed starts a clock that is not running, and has the parent reconciled when the delay is over.
func (t *Turn) hasPassed(since *time.Time, delay time.Duration) bool {
	if since.IsZero() {
		*since = time.Now()
	}
	rest := time.Until(since.Add(delay))
	if rest > 0 {
		t.queue.wake(t.parent.key, rest)
	}
	return rest <= 0
}
