package apply

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/watch"
)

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
// A cache is read by an index, without which each reconcile would look at every object of the kind.
func (r reader) listChildren(ctx context.Context, parent client.Object, gvk schema.GroupVersionKind) (client.ObjectList, error) {
	listKind := gvk.GroupVersion().WithKind(gvk.Kind + "List")
	known, _ := r.client.Scheme().New(listKind)
	list, ok := known.(client.ObjectList)
	if !ok {
		list = &unstructured.UnstructuredList{}
	}
	list.GetObjectKind().SetGroupVersionKind(listKind)

	namespace := client.InNamespace(parent.GetNamespace())
	if r.manager == nil {
		return list, r.server().List(ctx, list, namespace)
	}
	from, index, err := r.indexedCache(ctx, gvk, parent.GetNamespace())
	if err != nil {
		return nil, err
	}
	return list, from.List(ctx, list, namespace, client.UnsafeDisableDeepCopy, client.MatchingFields{index: string(parent.GetUID())})
}

func (r reader) indexedCache(ctx context.Context, gvk schema.GroupVersionKind, namespace string) (_ client.Reader, index string, err error) {
	blank := newObject(r.client.Scheme(), gvk)
	if r.watch != nil {
		children, err := r.watch.Children(ctx, blank, gvk, namespace)
		return children, watch.ControllerIndex, err
	}
	index = fmt.Sprintf("%s.%p", watch.ControllerIndex, r.sources) // two controllers may own one kind
	addIndex, _ := r.indexed.LoadOrStore(gvk, sync.OnceValue(func() error {
		return r.manager.GetCache().IndexField(ctx, blank, index, watch.ControllerUID)
	}))
	if err = addIndex.(func() error)(); err != nil {
		r.indexed.Delete(gvk)
	}
	return r.manager.GetCache(), index, err
}
