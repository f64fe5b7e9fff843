package apply

import (
	"context"
	"errors"
	"reflect"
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

// Get reads a child whose desired state depends on what it holds, such as a password that is generated once.
//
// Unlike a cache, it says NotFound only if the API server does, at the price of a request. If the object
// changes before it is passed to Apply in the same reconcile, that fails with [ReasonStale].
func (w *Writer) Get(ctx context.Context, key client.ObjectKey, obj client.Object) error {
	gvk, err := w.client.GroupVersionKindFor(obj)
	if err != nil {
		return err
	}
	id := w.keyOf(target{gvk, key}, "")
	cached := obj.DeepCopyObject().(client.Object) // so that obj never holds what is out of date
	switch err = w.reader(obj, false).Get(ctx, key, cached); {
	case client.IgnoreNotFound(err) != nil:
		return err
	case err != nil || isBehind(cached.GetResourceVersion(), w.recall(id).version):
		err = w.reader(obj, true).Get(ctx, key, obj)
	default:
		reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(cached).Elem())
	}
	if w.gotten == nil {
		w.gotten = map[uint64]string{}
	}
	if w.gotten[id] = ""; err == nil {
		w.gotten[id] = obj.GetResourceVersion()
	}
	return err
}

func (w *Writer) reader(obj client.Object, uncached bool) client.Reader {
	if _, isUnstructured := obj.(runtime.Unstructured); uncached && w.applier.apiReader != nil {
		return w.applier.apiReader
	} else if isUnstructured && w.applier.cache != nil {
		return w.applier.cache // which the manager's client passes over for these
	}
	return w.client
}

// get returns nil for an object that does not exist.
func (w *Writer) get(ctx context.Context, t target, uncached bool) (client.Object, error) {
	obj := w.newObject(t.gvk)
	if err := w.reader(obj, uncached).Get(ctx, t.NamespacedName, obj); err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

// read finds the live object in the cache, unless the cache is known to be behind or to hide it.
// An object that the caller has read must still be as it was.
func (w *Writer) read(ctx context.Context, req *request) (err error) {
	gotten, wasGotten := w.gotten[req.key]
	req.live, err = w.get(ctx, req.target, false)
	if err == nil && (isBehind(req.version(), w.recall(req.key).version) || wasGotten && req.version() != gotten) {
		req.live, err = w.get(ctx, req.target, true)
	}
	if err == nil && wasGotten && req.version() != gotten {
		return errChanged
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
