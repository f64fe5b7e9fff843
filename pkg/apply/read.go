package apply

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/watch"
)

// sources are what Setup and Watch add to a reconciler's client. Each may be nil.
type sources struct {
	manager manager.Manager
	watch   *watch.Source

	kinds        sync.Map // of schema.GroupVersionKind to plan.Kind
	indexed      sync.Map // of schema.GroupVersionKind to func() error
	unlabelled   sync.Map // of target to func() (keysByController, error)
	strippedOnce sync.Once
}

// reader is the first stage. Its methods return a nil object for one that does not exist.
type reader struct {
	client client.Client
	*sources
}

// describe asks the REST mapper for a kind's scope, once.
func (r reader) describe(gvk schema.GroupVersionKind) (plan.Kind, error) {
	if r.watch != nil && r.watch.Missing(gvk) != nil {
		return plan.Kind{}, r.watch.Missing(gvk)
	} else if kind, ok := r.kinds.Load(gvk); ok {
		return kind.(plan.Kind), nil
	}
	isNamespaced, err := apiutil.IsGVKNamespaced(gvk, r.client.RESTMapper())
	if err != nil {
		r.noteMissing(gvk, err)
		return plan.Kind{}, err
	}
	isBuiltin := !strings.Contains(gvk.Group, ".") || typed.IsBuiltin(newObject(r.client.Scheme(), gvk))
	kind := plan.Kind{IsNamespaced: isNamespaced, IsBuiltin: isBuiltin}
	r.kinds.Store(gvk, kind)
	return kind, nil
}

func (r reader) noteMissing(gvk schema.GroupVersionKind, err error) {
	if r.watch != nil && isMissingKind(err) {
		r.watch.NoteMissing(gvk, err)
	}
}

// follow has the parent reconciled when an object changes that is not its child.
func (r reader) follow(ctx context.Context, parent client.Object, t target) error {
	if r.watch == nil {
		return nil
	}
	return r.watch.Follow(ctx, client.ObjectKeyFromObject(parent), t.gvk, t.NamespacedName)
}

// getFor reads the object of a request. Someone else's is in no cache of children.
func (r reader) getFor(ctx context.Context, parent client.Object, req request, seen string) (client.Object, error) {
	if req.mode != ownership.FieldsOnly {
		return r.get(ctx, req.target, seen)
	} else if err := r.follow(ctx, parent, req.target); err != nil {
		return nil, err
	}
	return r.getUncached(ctx, req.target)
}

// get reads from the cache, unless that is behind a version that was seen before, or hides the object.
func (r reader) get(ctx context.Context, t target, seen string) (client.Object, error) {
	obj := newObject(r.client.Scheme(), t.gvk)
	live, err := r.getCached(ctx, t, obj)
	if err != nil || !isBehind(versionOf(live), seen) {
		return live, err
	}
	return r.getUncached(ctx, t)
}

// getInto is get for the caller's own object. It says NotFound only if the API server does.
func (r reader) getInto(ctx context.Context, t target, obj client.Object, seen string) error {
	// A copy is filled first, so that obj never holds what is out of date.
	cached, err := r.getCached(ctx, t, obj.DeepCopyObject().(client.Object))
	if err != nil {
		return err
	} else if cached == nil || isBehind(cached.GetResourceVersion(), seen) {
		return r.server().Get(ctx, t.NamespacedName, obj)
	}
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(cached).Elem())
	return nil
}

func (r reader) getCached(ctx context.Context, t target, obj client.Object) (_ client.Object, err error) {
	from := client.Reader(r.client)
	if _, isUnstructured := obj.(runtime.Unstructured); r.watch != nil {
		blank := newObject(r.client.Scheme(), t.gvk)
		if reflect.TypeOf(obj) != reflect.TypeOf(blank) { // for which a second informer would start, with no handler
			return read(ctx, r.server(), t.NamespacedName, obj)
		} else if from, err = r.watch.Children(ctx, blank, t.gvk, t.Namespace); err != nil {
			return nil, err
		}
	} else if isUnstructured && r.manager != nil {
		from = r.manager.GetCache() // which the manager's client skips for these
	}
	return read(ctx, from, t.NamespacedName, obj)
}

func (r reader) server() client.Reader {
	if r.manager != nil {
		return r.manager.GetAPIReader()
	}
	return r.client
}

func (r reader) getUncached(ctx context.Context, t target) (client.Object, error) {
	return read(ctx, r.server(), t.NamespacedName, newObject(r.client.Scheme(), t.gvk))
}

func read(ctx context.Context, from client.Reader, key client.ObjectKey, obj client.Object) (client.Object, error) {
	if err := from.Get(ctx, key, obj); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

// isBehind reports whether a version may be older than one seen before. Being wrong costs a read.
func isBehind(version, seen string) bool {
	if seen == "" || version == seen {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(version, seen)
	return err != nil || order < 0
}

// withManagedFields reads an object again that came without them, as from a cache that strips them.
func (r reader) withManagedFields(ctx context.Context, t target, cached client.Object) (client.Object, error) {
	whole, err := r.getUncached(ctx, t)
	switch {
	case err != nil:
		return cached, err
	case versionOf(whole) != cached.GetResourceVersion():
		return cached, errChanged
	case len(whole.GetManagedFields()) > 0:
		r.strippedOnce.Do(func() {
			logf.FromContext(ctx).Info("The cache strips managedFields, so each change to an object costs a read", "kind", t.gvk.Kind)
		})
	}
	return whole, nil
}

// getParent asks the API server for the parent. It fails if that is gone, or is being deleted.
func (r reader) getParent(ctx context.Context, parent client.Object) (client.Object, error) {
	name, err := targetOf(r.client.Scheme(), parent)
	if err != nil {
		return nil, err
	}
	live, err := r.getUncached(ctx, name)
	if err == nil && (live == nil || live.GetUID() != parent.GetUID() || live.GetDeletionTimestamp() != nil) {
		return nil, errDeleting
	}
	return live, err
}

// hasScale asks discovery, which takes no rights. A client with no manager has to ask for the subresource itself.
func (r reader) hasScale(ctx context.Context, t target) (bool, error) {
	if r.manager == nil {
		err := r.client.SubResource("scale").Get(ctx, t.blank(), &unstructured.Unstructured{})
		return err == nil, client.IgnoreNotFound(err)
	}
	mapping, mapErr := r.client.RESTMapper().RESTMapping(t.gvk.GroupKind(), t.gvk.Version)
	server, err := discovery.NewDiscoveryClientForConfigAndClient(r.manager.GetConfig(), r.manager.GetHTTPClient())
	if err := errors.Join(mapErr, err); err != nil {
		return false, err
	}
	served, err := server.ServerResourcesForGroupVersion(t.gvk.GroupVersion().String())
	return err == nil && slices.ContainsFunc(served.APIResources, func(resource metav1.APIResource) bool {
		return resource.Name == mapping.Resource.Resource+"/scale"
	}), err
}
