package watch

import (
	"context"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Unwatched serves a controller that has no Source. Its children are in the manager's cache, if there is a manager.
type Unwatched struct {
	Manager manager.Manager

	indexed sync.Map // of schema.GroupVersionKind to func() (lister, error)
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

func (c *clientCache) Get(ctx context.Context, t server.Target, like client.Object) (client.Object, error) {
	var blank client.Object
	if like == nil {
		blank = server.NewObject(c.client.Scheme(), t.GVK)
	} else {
		blank = like.DeepCopyObject().(client.Object)
	}
	if _, isUnstructured := blank.(runtime.Unstructured); isUnstructured && c.Manager != nil {
		return get(ctx, c.Manager.GetCache(), t, blank) // The manager's client skips the cache for these.
	}
	return get(ctx, c.client, t, blank)
}

// List reads a cache by an index, without which each reconcile would look at every object of the kind.
func (c *clientCache) List(ctx context.Context, gvk schema.GroupVersionKind, namespace string, parent types.UID) ([]client.Object, error) {
	if namespace != c.parent.GetNamespace() { // The manager's cache would hang on a kind that the role may not list.
		return nil, nil
	}
	if c.Manager == nil {
		return list(ctx, c.client, server.NewList(c.client.Scheme(), gvk), client.InNamespace(namespace))
	}
	index, ok := c.indexed.Load(gvk)
	if !ok {
		index, _ = c.indexed.LoadOrStore(gvk, sync.OnceValues(func() (lister, error) { return c.addIndex(ctx, gvk) }))
	}
	childrenOf, err := index.(func() (lister, error))()
	if err != nil {
		c.indexed.Delete(gvk)
		return nil, err
	}
	return childrenOf(ctx, namespace, parent)
}

type lister func(ctx context.Context, namespace string, parent types.UID) ([]client.Object, error)

// addIndex reads the informer's store directly, which saves a quarter of an idle reconcile.
// A cache of several namespaces has a store for each, and does not show them.
func (u *Unwatched) addIndex(ctx context.Context, gvk schema.GroupVersionKind) (lister, error) {
	objects, scheme := u.Manager.GetCache(), u.Manager.GetScheme()
	name := fmt.Sprintf("%s.%p", parentIndex, u) // Two controllers may own one kind.
	informer, err := objects.GetInformer(ctx, server.NewObject(scheme, gvk))
	if err != nil {
		return nil, err
	} else if single, ok := informer.(toolscache.SharedIndexInformer); ok {
		return func(_ context.Context, _ string, parent types.UID) ([]client.Object, error) {
			return childrenIn(single.GetIndexer(), name, parent)
		}, single.AddIndexers(toolscache.Indexers{name: indexByParent})
	}
	return func(ctx context.Context, namespace string, parent types.UID) ([]client.Object, error) {
		return list(ctx, objects, server.NewList(scheme, gvk),
			client.InNamespace(namespace), client.UnsafeDisableDeepCopy, client.MatchingFields{name: string(parent)})
	}, objects.IndexField(ctx, server.NewObject(scheme, gvk), name, parentUIDs)
}

func (*clientCache) Unlabelled(context.Context, schema.GroupVersionKind) ([]client.ObjectKey, error) {
	return nil, nil
}

func (*clientCache) IsKnownMissing(context.Context, server.Target) bool { return false }

func (*clientCache) Follow(context.Context, server.Target) error { return nil }
func (*clientCache) ReconcileAfter(time.Duration)                {}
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
