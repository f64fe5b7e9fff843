package watch

import (
	"context"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

type keysByController map[types.UID][]client.ObjectKey

// Unlabelled makes one list for all parents, of which a namespace may have thousands.
func (w *watched) Unlabelled(ctx context.Context, gvk schema.GroupVersionKind) ([]client.ObjectKey, error) {
	scope := server.Target{GVK: gvk, NamespacedName: client.ObjectKey{Namespace: w.policy.Parent.GetNamespace()}}
	listOnce, _ := w.unlabelled.LoadOrStore(scope, sync.OnceValues(func() (keysByController, error) { return w.listUnlabelled(ctx, scope) }))
	keys, err := listOnce.(func() (keysByController, error))()
	if err != nil {
		w.unlabelled.Delete(scope)
	}
	return keys[w.policy.Parent.GetUID()], err
}

// listUnlabelled reads in pages, since kubectl keeps a copy of a whole object in its metadata.
func (s *Source) listUnlabelled(ctx context.Context, scope server.Target) (keysByController, error) {
	keys := keysByController{}
	options := client.ListOptions{Namespace: scope.Namespace, Limit: 100}
	options.LabelSelector, _ = labels.Parse("!" + ownership.ParentLabel) // This constant parses.
	for page, err := range server.Pages(ctx, s.Manager.GetAPIReader(), server.NewMetadataList(scope.GVK), options) {
		if err != nil {
			return nil, err
		}
		for _, item := range page.Items {
			if controller := metav1.GetControllerOfNoCopy(&item); controller != nil {
				keys[controller.UID] = append(keys[controller.UID], client.ObjectKeyFromObject(&item))
			}
		}
	}
	return keys, nil
}
