package apply

import (
	"context"
	"errors"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"
)

var (
	errChanged  = because(ReasonStale, errors.New("changed since it was read"))
	errDeleting = because(ReasonDeleting, errors.New("not written, because the parent is being deleted"))
)

func (w *Writer) newObject(gvk schema.GroupVersionKind) client.Object {
	known, _ := w.client.Scheme().New(gvk)
	obj, ok := known.(client.Object)
	if !ok {
		obj = &unstructured.Unstructured{}
	}
	obj.GetObjectKind().SetGroupVersionKind(gvk)
	return obj
}

// get returns nil for an object that does not exist.
func (w *Writer) get(ctx context.Context, t target, uncached bool) (client.Object, error) {
	obj := w.newObject(t.gvk)
	var reader client.Reader = w.client
	if _, isUnstructured := obj.(runtime.Unstructured); uncached && w.applier.apiReader != nil {
		reader = w.applier.apiReader
	} else if isUnstructured && w.applier.cache != nil {
		reader = w.applier.cache // which the manager's client passes over for these
	}
	if err := reader.Get(ctx, t.NamespacedName, obj); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

// read finds the live object in the cache, unless the cache is known to be behind or to hide it.
func (w *Writer) read(ctx context.Context, req *request) (err error) {
	if req.live, err = w.get(ctx, req.target, false); err == nil && isBehind(req.version(), w.recall(req.key).version) {
		req.live, err = w.get(ctx, req.target, true)
	}
	return err
}

// isBehind reports whether a version is older than one seen before. Being wrong costs a read.
func isBehind(version, seen string) bool {
	if seen == "" || version == seen {
		return false
	}
	older, err := strconv.ParseUint(version, 10, 64)
	newer, seenErr := strconv.ParseUint(seen, 10, 64)
	return err != nil || seenErr != nil || older < newer
}

// withManagedFields reads obj again, if it came from a cache that strips them.
func (w *Writer) withManagedFields(ctx context.Context, t target, obj client.Object) (client.Object, error) {
	if len(obj.GetManagedFields()) > 0 {
		return obj, nil
	}
	whole, err := w.get(ctx, t, true)
	switch {
	case err != nil:
		return obj, err
	case whole == nil || whole.GetResourceVersion() != obj.GetResourceVersion():
		return obj, errChanged
	case len(whole.GetManagedFields()) > 0:
		w.applier.strippedOnce.Do(func() {
			logf.FromContext(ctx).Info("The cache strips managedFields, so each change to an object costs a read",
				"kind", t.gvk.Kind)
		})
	}
	return whole, nil
}

// checkParentLives asks the API server. The garbage collector may delete or orphan a child
// before the cache learns that the parent is being deleted.
func (w *Writer) checkParentLives(ctx context.Context) error {
	if w.parentLives {
		return nil
	}
	name, err := w.parentTarget()
	if err != nil {
		return err
	}
	parent, err := w.get(ctx, name, true)
	if err != nil {
		return err
	}
	if parent == nil || parent.GetUID() != w.parent.GetUID() || parent.GetDeletionTimestamp() != nil {
		return errDeleting
	}
	w.parentLives = true
	return nil
}

func isLockFailure(err error) bool {
	return apierrors.IsAlreadyExists(err) || apierrors.IsConflict(err) && !isFieldConflict(err)
}
