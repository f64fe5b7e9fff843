package upgrade

import (
	"slices"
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

	mayLeave := t.mayLeave(r)
	if r.IsRolling && r.isReady() { // A maintenance window may be days away, and that wait is no failure.
		t.parent.readySince, t.parent.unreadySince = time.Time{}, time.Time{}
	} else if t.awaitMinReady(mayLeave) {
		t.leavePlace(r)
	} else if !mayLeave && (r.HasFailed || r.isHeld() || t.awaitStall()) {
		u.State = record.Stopped
	}
}

// mayLeave reports whether a parent is in the state that ends its turn, once that has lasted.
func (t *Turn) mayLeave(r Report) bool {
	q, u := t.queue, t.Upgrade
	// Some parents may never be ready, or have new pods. They need not if no other depends on what becomes of them.
	isExcused := q.isProvedFor(u) || q.queued() == 0
	switch {
	case r.isProof(u):
		return true
	case u.Standing == record.Idle:
		return r.isReady()
	case u.Standing == record.Manual:
		return r.isReady() && isExcused
	case u.Standing == record.Degraded:
		return r.HasSeenAllButBadPatches && isExcused // One user's mistake must not stop the others' upgrade.
	}
	// To pause a workload that has failed is no repair.
	return r.isReady() && r.hasLostPods(u) && isExcused && u.State != record.Stopped
}

func (t *Turn) leavePlace(r Report) {
	if r.isProof(t.Upgrade) {
		t.prove()
	} else {
		t.Upgrade = record.Upgrade{}
	}
}

// watch is for a parent that has the build and no place.
func (t *Turn) watch(r Report) {
	q, u := t.queue, &t.Upgrade
	switch {
	case u.State == record.Consented:
		if t.awaitMinReady(r.isProof(*u)) {
			t.prove()
		}
	case r.AreChildrenReady:
		t.parent.unreadySince = time.Time{}
	case q.queued() > 0 && (r.HasFailed || t.awaitStall()):
		u.State = record.Stopped
		t.parent.readySince = time.Time{}
		q.place(t.parent)
		q.unready.Insert(t.parent)
	default:
		q.unready.Insert(t.parent)
	}
}

func (t *Turn) prove() {
	t.Upgrade = record.Upgrade{Build: t.Upgrade.Build, State: record.Proved, Workloads: t.Upgrade.Workloads}
}

// awaitMinReady reports whether a parent has been in a good state for MinReadySeconds.
func (t *Turn) awaitMinReady(isGood bool) bool {
	p := t.parent
	if !isGood {
		p.readySince = time.Time{}
		return false
	}
	p.unreadySince = time.Time{}
	return t.await(&p.readySince, t.queue.limits.minReady())
}

// awaitStall reports whether a parent has been unready for too long.
func (t *Turn) awaitStall() bool { return t.await(&t.parent.unreadySince, stallDelay) }

// await starts a clock that is not running, and has the parent reconciled when the delay is over. It reports whether it is.
func (t *Turn) await(since *time.Time, delay time.Duration) bool {
	if since.IsZero() {
		*since = time.Now()
	}
	rest := time.Until(since.Add(delay))
	if rest > 0 {
		t.queue.wake(t.parent.key, rest)
	}
	return rest <= 0
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
