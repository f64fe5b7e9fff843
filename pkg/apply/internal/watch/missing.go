package watch

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// pollInterval is how soon a CRD is noticed. A watch on CRDs would need a wider role.
const pollInterval = 5 * time.Second

// NoteMissing has every parent reconciled once a kind is served. Until then, Missing returns the error.
func (s *Source) NoteMissing(gvk schema.GroupVersionKind, err error) { s.missing.Store(gvk, err) }

// Missing returns the error that showed a kind to be missing, or nil.
func (s *Source) Missing(gvk schema.GroupVersionKind) error {
	found, _ := s.missing.Load(gvk)
	err, _ := found.(error)
	return err
}

func (s *Source) pollMissingKinds(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		for gvk := range s.missing.Range {
			if err := s.probe(ctx, informer{gvk: gvk.(schema.GroupVersionKind)}); err == nil || apierrors.IsForbidden(err) {
				s.missing.Delete(gvk)
				for _, parent := range s.Parents.all() {
					s.queue.Add(parent)
				}
			}
		}
	}, pollInterval)
}

// probe returns the error that an informer would meet.
func (s *Source) probe(ctx context.Context, key informer) error {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(key.gvk.GroupVersion().WithKind(key.gvk.Kind + "List"))
	return s.Manager.GetAPIReader().List(ctx, list, client.InNamespace(key.namespace), client.Limit(1))
}
