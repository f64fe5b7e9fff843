package apply

import (
	"context"
	"fmt"
	"reflect"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// sources are what Setup adds to a reconciler's client. Both may be nil.
type sources struct {
	apiReader client.Reader
	cache     cache.Cache

	kinds        sync.Map // of schema.GroupVersionKind to plan.Kind
	indexed      sync.Map // of schema.GroupVersionKind to func() error
	strippedOnce sync.Once
}

// reader is the first stage. Its methods return a nil object for one that does not exist.
type reader struct {
	client client.Client
	*sources
}

// describe asks the REST mapper for a kind's scope, once.
func (r reader) describe(gvk schema.GroupVersionKind) (plan.Kind, error) {
	if kind, ok := r.kinds.Load(gvk); ok {
		return kind.(plan.Kind), nil
	}
	isNamespaced, err := apiutil.IsGVKNamespaced(gvk, r.client.RESTMapper())
	if err != nil {
		return plan.Kind{}, err
	}
	goPackage := reflect.TypeOf(newObject(r.client.Scheme(), gvk)).Elem().PkgPath()
	isBuiltin := !strings.Contains(gvk.Group, ".") || strings.HasPrefix(goPackage, "k8s.io/api/")
	kind := plan.Kind{IsNamespaced: isNamespaced, IsBuiltin: isBuiltin}
	r.kinds.Store(gvk, kind)
	return kind, nil
}

// get reads from the cache, unless that is behind a version that was seen before, or hides the object.
func (r reader) get(ctx context.Context, t target, seen string) (client.Object, error) {
	obj := newObject(r.client.Scheme(), t.gvk)
	live, err := read(ctx, r.cacheFor(obj), t.NamespacedName, obj)
	if err != nil || !isBehind(versionOf(live), seen) {
		return live, err
	}
	return r.getUncached(ctx, t)
}

// getInto is get for the caller's own object. It says NotFound only if the API server does.
func (r reader) getInto(ctx context.Context, key client.ObjectKey, obj client.Object, seen string) error {
	// A copy is filled first, so that obj never holds what is out of date.
	cached, err := read(ctx, r.cacheFor(obj), key, obj.DeepCopyObject().(client.Object))
	if err != nil {
		return err
	} else if cached == nil || isBehind(cached.GetResourceVersion(), seen) {
		return r.server().Get(ctx, key, obj)
	}
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(cached).Elem())
	return nil
}

func (r reader) cacheFor(obj client.Object) client.Reader {
	if _, isUnstructured := obj.(runtime.Unstructured); isUnstructured && r.cache != nil {
		return r.cache // which the manager's client skips for these
	}
	return r.client
}

func (r reader) server() client.Reader {
	if r.apiReader != nil {
		return r.apiReader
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

// checkParent asks the API server whether the parent is still there, and not being deleted.
func (r reader) checkParent(ctx context.Context, parent client.Object) error {
	name, err := targetOf(r.client.Scheme(), parent)
	if err != nil {
		return err
	}
	live, err := r.getUncached(ctx, name)
	if err == nil && (live == nil || live.GetUID() != parent.GetUID() || live.GetDeletionTimestamp() != nil) {
		return errDeleting
	}
	return err
}

// listParents asks the API server for every object of the parent's kind that the operator may see.
func (r reader) listParents(ctx context.Context, parent client.Object) (map[types.UID]string, error) {
	t, err := targetOf(r.client.Scheme(), parent)
	if err != nil {
		return nil, err
	}
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(t.gvk.GroupVersion().WithKind(t.gvk.Kind + "List"))
	if err = r.server().List(ctx, list); apierrors.IsForbidden(err) { // as for an operator of one namespace
		err = r.server().List(ctx, list, client.InNamespace(t.Namespace))
	}
	if err != nil {
		return nil, err
	}
	names := make(map[types.UID]string, len(list.Items))
	for _, item := range list.Items {
		t.NamespacedName = client.ObjectKeyFromObject(&item)
		names[item.UID] = t.String()
	}
	return names, nil
}

// listChildren returns at least the objects of a kind that the parent controls. They must not be changed.
// It uses an index, without which each reconcile would look at every object of the kind.
func (r reader) listChildren(ctx context.Context, parent client.Object, gvk schema.GroupVersionKind) (client.ObjectList, error) {
	listKind := gvk.GroupVersion().WithKind(gvk.Kind + "List")
	known, _ := r.client.Scheme().New(listKind)
	list, ok := known.(client.ObjectList)
	if !ok {
		list = &unstructured.UnstructuredList{}
	}
	list.GetObjectKind().SetGroupVersionKind(listKind)

	namespace := client.InNamespace(parent.GetNamespace())
	if r.cache == nil {
		return list, r.client.List(ctx, list, namespace)
	}
	index := fmt.Sprintf("apply.controller.%p", r.sources) // two controllers may own one kind
	addIndex, _ := r.indexed.LoadOrStore(gvk, sync.OnceValue(func() error {
		return r.cache.IndexField(ctx, newObject(r.client.Scheme(), gvk), index, controllerUID)
	}))
	if err := addIndex.(func() error)(); err != nil {
		r.indexed.Delete(gvk) // its CRD may yet be installed
		return nil, err
	}
	return list, r.cache.List(ctx, list, namespace, client.UnsafeDisableDeepCopy,
		client.MatchingFields{index: string(parent.GetUID())})
}

func controllerUID(obj client.Object) []string {
	if controller := metav1.GetControllerOfNoCopy(obj); controller != nil {
		return []string{string(controller.UID)}
	}
	return nil
}
