package watch

import (
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

const (
	// minBacklog is the number of waiting parents from which one list is cheaper than a read for each.
	minBacklog = 50
	// namesPerParent is about how many objects can be listed in the time of one read.
	namesPerParent = 20
	// backlogLifetime bounds how old a list is when it is used.
	backlogLifetime = time.Minute
)

// backlog is the parents of one namespace that waited for their first reconcile at one moment.
//
// Any child of a new parent may exist already, outside the cache, and be offered for a takeover. So each is looked up before
// the first is made. A list that is newer than the parent answers that as well as a read, and serves the whole backlog.
type backlog struct {
	size     int
	versions sync.Map // of each parent's UID to its resourceVersion
	names    sync.Map // of schema.GroupVersionKind to func() sets.Set[string]
}

func (w *watched) IsKnownMissing(ctx context.Context, t server.Target) bool {
	if t.Namespace != w.parent.Namespace {
		return false
	}
	if w.backlog == nil {
		w.backlog = w.findBacklog(ctx)
	}
	if w.backlog.size < minBacklog {
		return false
	}
	listOnce, _ := w.backlog.names.LoadOrStore(t.GVK, sync.OnceValue(func() sets.Set[string] { return w.listNames(ctx, t.GVK) }))
	names := listOnce.(func() sets.Set[string])()
	return names != nil && !names.Has(t.Name)
}

// findBacklog takes the parent out of its backlog, so that a later reconcile does not rely on the same list.
func (w *watched) findBacklog(ctx context.Context) *backlog {
	parent, namespace := w.policy.Parent, w.parent.Namespace
	if found, exists := w.backlogs.Load(namespace); exists {
		version, _ := found.(*backlog).versions.LoadAndDelete(parent.GetUID())
		if version == parent.GetResourceVersion() {
			return found.(*backlog)
		}
	}
	b := &backlog{}
	if w.queue == nil || w.queue.Len() < minBacklog {
		return b
	}
	for uid, version := range w.waitingParents(ctx) {
		b.versions.Store(uid, version)
		b.size++
	}
	w.backlogs.Store(namespace, b)
	time.AfterFunc(backlogLifetime, func() { w.backlogs.CompareAndDelete(namespace, b) })
	return b
}

// waitingParents returns the resourceVersion of each parent in the namespace that has not been reconciled.
func (w *watched) waitingParents(ctx context.Context) map[types.UID]string {
	empty := server.NewList(w.client.Scheme(), w.parent.GVK)
	// After a failure the backlog is empty, and each child is read.
	parents, _ := list(ctx, w.Manager.GetCache(), empty, client.InNamespace(w.parent.Namespace), client.UnsafeDisableDeepCopy)
	waiting := map[types.UID]string{}
	for _, parent := range parents {
		if w.Parents.withUID(parent.GetUID()) == nil {
			waiting[parent.GetUID()] = parent.GetResourceVersion()
		}
	}
	return waiting
}

// listNames returns nil if the list fails, or is longer than the reads that it saves are worth. Each child is then read.
func (w *watched) listNames(ctx context.Context, gvk schema.GroupVersionKind) sets.Set[string] {
	names := sets.New[string]()
	options := client.ListOptions{Namespace: w.parent.Namespace, Limit: pageSize}
	for page, err := range server.Pages(ctx, w.client, server.NewMetadataList(gvk), options) {
		if err != nil || len(names) > namesPerParent*w.backlog.size {
			return nil
		}
		for _, item := range page.Items {
			names.Insert(item.Name)
		}
	}
	return names
}
