package upgrade

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Forget frees the place of a parent that is gone, or on its way. A stop that it has caused stays. Its receiver may be nil.
func (q *Queue) Forget(key client.ObjectKey) {
	if q == nil {
		return
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.forget(key)
}

func (q *Queue) forget(key client.ObjectKey) {
	p := q.parents[key]
	if p == nil {
		return
	}
	delete(q.parents, key)
	q.unseen.Delete(p)
	q.unready.Delete(p)
	q.leave(p)
	q.advance()
}

// parentOf reads a parent's record the first time that it meets the parent.
func (q *Queue) parentOf(obj client.Object, fieldOwner string) *parent {
	key := client.ObjectKeyFromObject(obj)
	if p := q.parents[key]; p != nil && p.uid == obj.GetUID() {
		return p
	}
	q.forget(key)
	stored, isStored := record.Read(obj, fieldOwner)
	p := &parent{key: key, uid: obj.GetUID(), build: stored.Build, saved: stored.Upgrade}
	if !isStored {
		p.saved = placeInCondition(ownership.Condition(obj, ConditionType), q.limits.Build)
	}
	p.sights.Earlier = p.saved.Edit
	q.parents[key] = p
	q.unseen.Insert(p)
	return p
}

// load finds the places, the proofs and the stops of an earlier process.
func (q *Queue) load(ctx context.Context, like client.Object, fieldOwner string) error {
	if !q.kind.GVK.Empty() {
		return nil
	}
	kind, err := server.TargetOf(q.manager.GetScheme(), like)
	if err != nil {
		return err
	}
	all := server.NewList(q.manager.GetScheme(), kind.GVK)
	if err := q.manager.GetCache().List(ctx, all, client.UnsafeDisableDeepCopy); err != nil {
		return fmt.Errorf("list the parents, for their places in an upgrade: %w", err)
	}
	q.kind.GVK = kind.GVK
	err = meta.EachListItem(all, func(item runtime.Object) error {
		if obj := item.(client.Object); obj.GetDeletionTimestamp() == nil {
			q.restore(q.parentOf(obj, fieldOwner))
		}
		return nil
	})
	// A parent that has come through since knows better than those that it had stopped.
	for _, p := range q.parents {
		if p.saved.State == record.Proved || p.saved.State == record.Consented {
			q.stops.Delete(q.nameOf(p).String())
		}
	}
	q.nameStop()
	return err
}

func (q *Queue) restore(p *parent) {
	if p.saved.State.HasPlace() {
		q.place(p)
	}
	if p.saved.Build != q.limits.Build {
		return
	}
	switch {
	case p.saved.State == record.Stopped:
		q.stops.Insert(q.nameOf(p).String())
	case p.saved.State == record.Proved:
		q.proved.Insert(kindsOf(p.saved)...)
	case p.saved.StoppedBy != "":
		q.stops.Insert(p.saved.StoppedBy)
	}
}
