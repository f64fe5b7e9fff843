package upgrade

import (
	"context"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/metrics"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
)

// anyKind stands for the part of a build that is in no workload.
const anyKind = ""

// sightDelay is how long the first place waits for one more parent to be reconciled. A reconciler may leave some out.
const sightDelay = 5 * time.Second

// offerDelay is how long a parent has to use the place that it was given.
const offerDelay = time.Minute

func kindsOf(u record.Upgrade) []string {
	kinds := []string{anyKind}
	for _, workload := range u.Workloads {
		kind, _, _ := strings.Cut(workload, "/")
		kinds = append(kinds, kind)
	}
	return kinds
}

func (q *Queue) isProvedFor(u record.Upgrade) bool { return q.proved.HasAll(kindsOf(u)...) }

// enqueue keeps a parent where it stands, or in the place that it was given, unless it asks with something new.
func (q *Queue) enqueue(p *parent, u record.Upgrade) {
	isSame := p.asked.Standing == u.Standing && p.asked.Edit == u.Edit
	if isSame && (p.ticket != nil || q.placed.Has(p) && p.asked.State == record.Queued) {
		p.asked = u
		return
	}
	if q.queued() == 0 { // A parent that has failed since its proof now has something to stop.
		for other := range q.unready {
			q.wake(other.key, 0)
		}
	}
	q.leave(p)
	p.asked = u
	if u.WasInterrupted || u.Edit != "" {
		p.ticket = q.lines[u.Standing].PushFront(p)
	} else {
		p.ticket = q.lines[u.Standing].PushBack(p)
	}
}

func (q *Queue) queued() (count int) {
	for _, line := range q.lines {
		count += line.Len()
	}
	return count
}

func (q *Queue) place(p *parent) {
	if !q.placed.Has(p) {
		q.leave(p)
		q.placed.Insert(p)
		metrics.SetPlace(q.nameOf(p), metrics.Upgrading)
	}
}

// leave takes a parent out of its line, and out of its place.
func (q *Queue) leave(p *parent) {
	if p.ticket != nil {
		q.lines[p.asked.Standing].Remove(p.ticket)
		p.ticket = nil
	}
	if q.placed.Has(p) {
		q.placed.Delete(p)
		metrics.SetPlace(q.nameOf(p), "")
	}
}

// advance gives out the places that are free.
func (q *Queue) advance() {
	if q.kind.GVK.Empty() {
		return
	}
	for p := q.next(); p != nil && q.awaitSights(p) && q.hasPlaceFor(p); p = q.next() {
		q.place(p)
		p.isPlaceUnused = true
		q.wake(p.key, 0)
		time.AfterFunc(offerDelay, func() { q.takeBack(p) })
	}
	metrics.SetUpgrade(q.kind, q.queued(), len(q.placed), q.upgraded)
}

// takeBack frees a place that a parent has not used, as when its reconciler returns early. The parent can ask again.
func (q *Queue) takeBack(p *parent) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if p.isPlaceUnused && q.placed.Has(p) && !p.saved.State.HasPlace() {
		q.leave(p)
		q.advance()
	}
}

func (q *Queue) next() *parent {
	// A build that is proved may be the one that repairs a parent which is down.
	if first := q.lines[record.Degraded].Front(); first != nil && q.isProvedFor(first.Value.(*parent).asked) {
		return first.Value.(*parent)
	}
	for _, standing := range servingOrder {
		if first := q.lines[standing].Front(); first != nil {
			return first.Value.(*parent)
		}
	}
	return nil
}

// awaitSights reports whether all parents have been seen. One that has not may have failed, or be a better one to start with.
func (q *Queue) awaitSights(first *parent) bool {
	if rest := time.Until(q.lastSight.Add(sightDelay)); len(q.unseen) > 0 && rest > 0 {
		q.wake(first.key, rest)
		return false
	}
	clear(q.unseen)
	return true
}

func (q *Queue) hasPlaceFor(p *parent) bool {
	switch {
	case len(q.stops) > 0 || len(q.unready) > 0:
		return false
	case q.isProvedFor(p.asked):
		return len(q.placed) < q.limits.placesOnceProved(len(q.parents))
	case p.asked.Standing == record.Sound:
		return len(q.placed) < max(q.limits.First, 1)
	}
	return len(q.placed) == 0
}

// setStops lets each parent that waits write down the stop, or its end.
func (q *Queue) setStops(ctx context.Context, stops sets.Set[string]) {
	if stops.Equal(q.stops) {
		return
	}
	q.stops = stops
	q.log(ctx)
	if q.stops.Has(q.stoppedBy) {
		return
	}
	q.nameStop()
	for _, p := range q.parents {
		if p.ticket != nil {
			q.wake(p.key, 0)
		}
	}
}

// nameStop picks the last name, which tends to recover last. Each new one costs a status write for each parent that waits.
func (q *Queue) nameStop() {
	q.stoppedBy = ""
	for name := range q.stops {
		q.stoppedBy = max(q.stoppedBy, name)
	}
}

func (q *Queue) log(ctx context.Context) {
	log := logf.FromContext(ctx).WithValues("upgraded", q.upgraded, "upgrading", len(q.placed), "queued", q.queued())
	if len(q.stops) > 0 {
		log.Info("The upgrade has stopped", "stoppedBy", strings.Join(sets.List(q.stops), ", "))
	} else {
		log.Info("Progress of the upgrade")
	}
}
