package apply

import (
	"context"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// mayHaveUnlabelled reports whether an operator before us may have left children, which are in no cache of Watch's.
func (w *Writer) mayHaveUnlabelled() bool {
	return w.reader.watch != nil && w.policy.MigrateFrom != nil && w.state.mayHaveUnlabelled.Load()
}

// unwantedUnlabelled reads those of a kind that were passed to neither Apply nor Keep.
func (w *Writer) unwantedUnlabelled(ctx context.Context, kind target) (children []client.Object, err error) {
	scope := target{gvk: kind.gvk, NamespacedName: client.ObjectKey{Namespace: w.policy.Parent.GetNamespace()}}
	// One list serves all parents, of which a namespace may have thousands.
	list, _ := w.reader.unlabelled.LoadOrStore(scope, sync.OnceValues(func() (keysByController, error) { return w.reader.listUnlabelled(ctx, scope) }))
	keys, err := list.(func() (keysByController, error))()
	if err != nil {
		w.reader.unlabelled.Delete(scope)
		return nil, err
	}
	for _, kind.NamespacedName = range keys[w.policy.Parent.GetUID()] {
		if slices.Contains(w.wanted, kind.id(w.policy.Manager)) {
			continue
		} else if child, err := w.reader.getUncached(ctx, kind); err != nil {
			return nil, err
		} else if child != nil {
			children = append(children, child)
		}
	}
	return children, nil
}

type keysByController map[types.UID][]client.ObjectKey

// listUnlabelled reads in pages, since kubectl keeps a copy of a whole object in its metadata.
func (r reader) listUnlabelled(ctx context.Context, scope target) (keysByController, error) {
	keys, options := keysByController{}, &client.ListOptions{Namespace: scope.Namespace, Limit: 100}
	options.LabelSelector, _ = labels.Parse("!" + ParentLabel) // a constant, which parses
	for {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(scope.gvk.GroupVersion().WithKind(scope.gvk.Kind + "List"))
		if err := r.server().List(ctx, page, options); err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			if controller := metav1.GetControllerOfNoCopy(&item); controller != nil {
				keys[controller.UID] = append(keys[controller.UID], client.ObjectKeyFromObject(&item))
			}
		}
		if options.Continue = page.Continue; page.Continue == "" {
			return keys, nil
		}
	}
}
