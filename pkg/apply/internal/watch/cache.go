package watch

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Cache is where one reconcile finds the children of its parent.
type Cache interface {
	server.Cache
	// List returns at least a parent's children of a kind in a namespace. They must not be changed.
	List(ctx context.Context, gvk schema.GroupVersionKind, namespace string, parent types.UID) ([]client.Object, error)
	// Unlabelled returns the objects of a kind that the parent controls, and that List does not see.
	Unlabelled(ctx context.Context, gvk schema.GroupVersionKind) ([]client.ObjectKey, error)
	// Follow has the parent reconciled when an object changes that is not its child.
	Follow(ctx context.Context, t server.Target) error
	// ReconcileAfter has the parent reconciled again, for a change that no watch would see.
	ReconcileAfter(delay time.Duration)
	// NoteMissing has every parent reconciled once a kind is served. Until then, Missing returns the error.
	NoteMissing(gvk schema.GroupVersionKind, err error)
	Missing(gvk schema.GroupVersionKind) error
}

// For returns the cache for one reconcile.
func (s *Source) For(policy ownership.Policy, parent server.Target) Cache {
	s.followed.expire(parent.NamespacedName)
	return &watched{Source: s, policy: policy, parent: parent}
}

type watched struct {
	*Source
	policy ownership.Policy
	parent server.Target
	// backlog is nil until a child is missing.
	backlog *backlog
}

func (w *watched) indexer(ctx context.Context, gvk schema.GroupVersionKind, namespace string) (toolscache.Indexer, error) {
	return w.children(ctx, Scope{GVK: gvk, Namespace: namespace, Manager: w.policy.Manager, Parent: w.parent.GVK.GroupKind()}, w.policy.Parent)
}

func (w *watched) Get(ctx context.Context, t server.Target, _ client.Object) (client.Object, error) {
	from, err := w.indexer(ctx, t.GVK, t.Namespace)
	if err != nil {
		return nil, err
	}
	found, exists, err := from.GetByKey(toolscache.NewObjectName(t.Namespace, t.Name).String())
	if !exists {
		return nil, err
	}
	obj := found.(client.Object).DeepCopyObject().(client.Object)
	obj.GetObjectKind().SetGroupVersionKind(t.GVK)
	return obj, nil
}

// List also returns those in other namespaces that are in the same cache.
func (w *watched) List(ctx context.Context, gvk schema.GroupVersionKind, namespace string, parent types.UID) ([]client.Object, error) {
	from, err := w.indexer(ctx, gvk, namespace)
	if err != nil {
		return nil, err
	}
	return childrenIn(from, parentIndex, parent)
}

func (w *watched) Follow(ctx context.Context, t server.Target) error {
	return w.follow(ctx, w.parent.NamespacedName, t)
}

func (w *watched) ReconcileAfter(delay time.Duration) {
	if w.queue != nil {
		w.queue.AddAfter(reconcile.Request{NamespacedName: w.parent.NamespacedName}, delay)
	}
}
