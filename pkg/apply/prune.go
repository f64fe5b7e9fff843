package apply

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

// Prune deletes the children of the given kinds, such as &corev1.Service{}, that were not passed to Apply
// in this reconcile. Call it after the last Apply. A child is an object that the parent controls,
// and that this field owner has applied or a manager named in MigrateFrom has written.
func (w *Writer) Prune(ctx context.Context, kinds ...client.Object) error {
	if w.incomplete || w.stale || w.parent.GetDeletionTimestamp() != nil {
		return nil
	}
	var errs []error
	for _, kind := range kinds {
		gvk, err := w.client.GroupVersionKindFor(kind)
		if err != nil {
			return err
		}
		list, err := w.listChildren(ctx, gvk)
		if err != nil {
			errs = append(errs, fmt.Errorf("list %s: %w", gvk.Kind, err))
			continue
		}
		errs = append(errs, meta.EachListItem(list, func(item runtime.Object) error {
			child := item.(client.Object)
			req := &request{target: target{gvk, client.ObjectKeyFromObject(child)}, live: child}
			if metav1.IsControlledBy(child, w.parent) && child.GetDeletionTimestamp() == nil &&
				!slices.Contains(w.wanted, w.keyOf(req.target, "")) {
				if err := w.deleteChild(ctx, req); err != nil {
					errs = append(errs, w.failed(ctx, req, err))
				}
			}
			return nil
		}))
	}

	parent, err := w.parentTarget()
	status := w.keyOf(parent, statusField)
	w.applier.mu.Lock()
	defer w.applier.mu.Unlock()
	maps.DeleteFunc(w.memory.verdicts, func(key uint64, _ verdict) bool { return key != status && !slices.Contains(w.wanted, key) })
	return errors.Join(append(errs, err)...)
}

func (w *Writer) deleteChild(ctx context.Context, req *request) error {
	child, err := w.withManagedFields(ctx, req.target, req.live)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(child.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		return owner{ManagedFieldsEntry: entry}.isApplier(w.owner, "") ||
			entry.Subresource == "" && slices.Contains(w.migrateFrom, entry.Manager)
	}) {
		return nil
	}
	err = w.client.Delete(ctx, req.blank(),
		client.Preconditions{UID: ptr.To(child.GetUID()), ResourceVersion: ptr.To(child.GetResourceVersion())},
		client.PropagationPolicy(metav1.DeletePropagationBackground))
	if err == nil {
		logf.FromContext(ctx).Info("Pruned a child", "child", req.String())
	}
	return client.IgnoreNotFound(err)
}

// listChildren uses an index, without which each reconcile would look at every object of the kind.
func (w *Writer) listChildren(ctx context.Context, gvk schema.GroupVersionKind) (client.ObjectList, error) {
	listKind := gvk.GroupVersion().WithKind(gvk.Kind + "List")
	known, _ := w.client.Scheme().New(listKind)
	list, ok := known.(client.ObjectList)
	if !ok {
		list = &unstructured.UnstructuredList{}
	}
	list.GetObjectKind().SetGroupVersionKind(listKind)

	a, namespace := w.applier, client.InNamespace(w.parent.GetNamespace())
	if a.cache == nil {
		return list, w.client.List(ctx, list, namespace)
	}
	index := fmt.Sprintf("apply.controller.%p", a) // two controllers may own one kind
	addIndex, _ := a.indexed.LoadOrStore(gvk, sync.OnceValue(func() error {
		return a.cache.IndexField(ctx, w.newObject(gvk), index, controllerUID)
	}))
	if err := addIndex.(func() error)(); err != nil {
		a.indexed.Delete(gvk) // its CRD may yet be installed
		return nil, err
	}
	return list, a.cache.List(ctx, list, namespace, client.UnsafeDisableDeepCopy,
		client.MatchingFields{index: string(w.parent.GetUID())})
}

func controllerUID(obj client.Object) []string {
	if controller := metav1.GetControllerOfNoCopy(obj); controller != nil {
		return []string{string(controller.UID)}
	}
	return nil
}
