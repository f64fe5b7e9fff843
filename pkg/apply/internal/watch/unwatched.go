package watch

import (
	"context"
	"fmt"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Unwatched serves a controller that has no Source. Its children are in the manager's cache, if there is a manager.
type Unwatched struct {
	Manager manager.Manager

	indexed sync.Map // of schema.GroupVersionKind to func() error
}

// For returns the cache for one reconcile.
func (u *Unwatched) For(c client.Client, parent client.Object) Cache {
	return &clientCache{u, c, parent}
}

type clientCache struct {
	*Unwatched
	client client.Client
	parent client.Object
}

func (c *clientCache) Get(ctx context.Context, t server.Target, blank client.Object) (client.Object, error) {
	if _, isUnstructured := blank.(runtime.Unstructured); isUnstructured && c.Manager != nil {
		return get(ctx, c.Manager.GetCache(), t, blank) // The manager's client skips the cache for these.
	}
	return get(ctx, c.client, t, blank)
}

// List reads a cache by an index, without which each reconcile would look at every object of the kind.
func (c *clientCache) List(ctx context.Context, gvk schema.GroupVersionKind) ([]client.Object, error) {
	blank, namespace := server.NewList(c.client.Scheme(), gvk), client.InNamespace(c.parent.GetNamespace())
	if c.Manager == nil {
		return list(ctx, c.client, blank, namespace)
	}
	index := fmt.Sprintf("%s.%p", ControllerIndex, c.Unwatched) // Two controllers may own one kind.
	addIndex, _ := c.indexed.LoadOrStore(gvk, sync.OnceValue(func() error {
		return c.Manager.GetCache().IndexField(ctx, server.NewObject(c.client.Scheme(), gvk), index, ControllerUID)
	}))
	if err := addIndex.(func() error)(); err != nil {
		c.indexed.Delete(gvk)
		return nil, err
	}
	return list(ctx, c.Manager.GetCache(), blank, namespace, client.UnsafeDisableDeepCopy, client.MatchingFields{index: string(c.parent.GetUID())})
}

func (*clientCache) Unlabelled(context.Context, schema.GroupVersionKind) ([]client.ObjectKey, error) {
	return nil, nil
}

func (*clientCache) Follow(context.Context, server.Target) error { return nil }
func (*clientCache) NoteMissing(schema.GroupVersionKind, error)  {}
func (*clientCache) Missing(schema.GroupVersionKind) error       { return nil }

func get(ctx context.Context, from client.Reader, t server.Target, obj client.Object) (client.Object, error) {
	if err := from.Get(ctx, t.NamespacedName, obj); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

func list(ctx context.Context, from client.Reader, into client.ObjectList, opts ...client.ListOption) (items []client.Object, err error) {
	if err := from.List(ctx, into, opts...); err != nil {
		return nil, err
	}
	err = meta.EachListItem(into, func(item runtime.Object) error {
		items = append(items, item.(client.Object))
		return nil
	})
	return items, err
}
