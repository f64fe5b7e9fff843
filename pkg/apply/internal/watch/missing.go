package watch

import (
	"context"
	"errors"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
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
			if _, err := s.probe(ctx, gvk.(schema.GroupVersionKind), metav1.NamespaceAll); err == nil || apierrors.IsForbidden(err) {
				s.missing.Delete(gvk)
				enqueue(s.queue, s.Parents.all())
			}
		}
	}, pollInterval)
}

var errNotStarted = errors.New("the controller that was given Applier.Watch has not started")

// probe returns the error that a watch would meet, or the version to start one from.
func (s *Source) probe(ctx context.Context, gvk schema.GroupVersionKind, namespace string) (version string, err error) {
	list := server.NewMetadataList(gvk)
	err = s.client.List(ctx, list, client.InNamespace(namespace), client.Limit(1))
	return list.ResourceVersion, err
}
