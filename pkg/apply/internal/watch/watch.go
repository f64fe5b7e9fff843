// Package watch caches and watches, for one controller, only what its parents need. It starts an informer
// when a kind is first used, and leaves the manager's cache alone, so other controllers still see every object.
package watch

import (
	"context"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/undecodable"
)

// Source is a controller's source of events.
type Source struct {
	Manager manager.Manager
	Parents *Parents

	ctx    context.Context // of the controller, which the informers last as long as
	queue  workqueue.TypedRateLimitingInterface[reconcile.Request]
	client client.WithWatch

	mu         sync.Mutex // held while an informer is added
	informers  sync.Map   // of Scope to toolscache.SharedIndexInformer
	followed   following
	unlabelled sync.Map // of server.Target to func() (keysByController, error)
	backlogs   sync.Map // of each namespace to its *backlog
	missing    sync.Map // of schema.GroupVersionKind to the error that showed it
}

func (s *Source) String() string { return "the children of each parent" }

// Start is called by the controller, before any reconcile.
func (s *Source) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ctx, s.queue = ctx, queue
	_, httpClient := undecodable.NewFilter(s.Manager.GetScheme(), s.Manager.GetHTTPClient())
	s.client, err = client.NewWithWatch(s.Manager.GetConfig(), client.Options{
		HTTPClient: httpClient, Scheme: s.Manager.GetScheme(), Mapper: s.Manager.GetRESTMapper(),
	})
	go s.pollMissingKinds(ctx)
	return err
}
