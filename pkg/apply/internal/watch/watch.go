// Package watch caches and watches, for one controller, only what its parents need. It starts an informer
// when a kind is first used, and leaves the manager's cache alone, so other controllers still see every object.
package watch

import (
	"context"
	"errors"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// ControllerIndex finds children by the UID of their controller.
const ControllerIndex = "apply.controller"

// ControllerUID is the function of that index.
func ControllerUID(obj client.Object) []string {
	if controller := metav1.GetControllerOfNoCopy(obj); controller != nil {
		return []string{string(controller.UID)}
	}
	return nil
}

// Source is a controller's source of events.
type Source struct {
	Manager manager.Manager
	Parents *Parents

	ctx   context.Context // of the controller, which the informers last as long as
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu         sync.Mutex // held while an informer is added
	caches     map[scope]cache.Cache
	informers  sync.Map // of informer to cache.Cache
	unlabelled sync.Map // of server.Target to func() (keysByController, error)
	missing    sync.Map // of schema.GroupVersionKind to the error that showed it
}

// scope is what one cache holds: whole children, or the names and versions of all objects.
type scope struct {
	namespace string
	namesOnly bool
}

type informer struct {
	scope
	gvk schema.GroupVersionKind
}

func (s *Source) String() string { return "the children of each parent" }

// Start is called by the controller, before any reconcile.
func (s *Source) Start(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.ctx, s.queue, s.caches = ctx, queue, map[scope]cache.Cache{}
	go s.pollMissingKinds(ctx)
	return nil
}

// Children returns the cache of the objects that have the parent label, of the kind of an empty object.
func (s *Source) Children(ctx context.Context, blank client.Object, gvk schema.GroupVersionKind, namespace string) (client.Reader, error) {
	return s.inform(ctx, blank, informer{scope{namespace: namespace}, gvk})
}

// Follow reconciles a parent whenever an object changes that is not its child.
func (s *Source) Follow(ctx context.Context, parent client.ObjectKey, gvk schema.GroupVersionKind, key client.ObjectKey) error {
	s.Parents.follow(parent, followed{gvk.GroupKind(), key})
	blank := &metav1.PartialObjectMetadata{}
	blank.SetGroupVersionKind(gvk)
	_, err := s.inform(ctx, blank, informer{scope{key.Namespace, true}, gvk})
	return err
}

// inform watches the whole cluster if the operator's role allows that, and else each namespace that is asked for.
// The manager does not tell which namespaces it has.
func (s *Source) inform(ctx context.Context, blank client.Object, wanted informer) (cache.Cache, error) {
	everywhere := informer{scope{namesOnly: wanted.namesOnly}, wanted.gvk}
	running := func() cache.Cache {
		for _, key := range []informer{everywhere, wanted} {
			if found, ok := s.informers.Load(key); ok {
				return found.(cache.Cache)
			}
		}
		return nil
	}
	if found := running(); found != nil {
		return found, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := running(); found != nil {
		return found, nil
	} else if s.ctx == nil {
		return nil, errors.New("the controller that was given Applier.Watch has not started")
	}

	// An informer that may not list would keep the reconcile waiting for ever, and say nothing in the condition.
	key, err := everywhere, s.probe(ctx, everywhere)
	if apierrors.IsForbidden(err) && wanted != everywhere {
		key, err = wanted, s.probe(ctx, wanted)
	}
	if err != nil {
		return nil, err
	}
	objects, err := s.cacheFor(key.scope)
	if err == nil && !key.namesOnly {
		err = objects.IndexField(ctx, blank, ControllerIndex, ControllerUID)
	}
	if err == nil {
		err = source.Kind(objects, blank.DeepCopyObject().(client.Object), handler.EnqueueRequestsFromMapFunc(
			func(_ context.Context, obj client.Object) []reconcile.Request {
				if key.namesOnly {
					return s.Parents.following(followed{key.gvk.GroupKind(), client.ObjectKeyFromObject(obj)})
				}
				return s.Parents.withUID(ownership.MadeFor(obj))
			})).Start(s.ctx, s.queue)
	}
	if err == nil {
		s.informers.Store(key, objects)
	}
	return objects, err
}

func (s *Source) cacheFor(within scope) (cache.Cache, error) {
	if objects := s.caches[within]; objects != nil {
		return objects, nil
	}
	options := cache.Options{HTTPClient: s.Manager.GetHTTPClient(), Scheme: s.Manager.GetScheme(), Mapper: s.Manager.GetRESTMapper()}
	if within.namespace != "" {
		options.DefaultNamespaces = map[string]cache.Config{within.namespace: {}}
	}
	if within.namesOnly {
		options.DefaultTransform = keepNameOnly
	} else {
		options.DefaultLabelSelector, _ = labels.Parse(ownership.ParentLabel) // a constant, which parses
	}
	objects, err := cache.New(s.Manager.GetConfig(), options)
	if err != nil {
		return nil, err
	}
	go func() { _ = objects.Start(s.ctx) }() // which fails only on a second call
	objects.WaitForCacheSync(s.ctx)
	s.caches[within] = objects
	return objects, nil
}

// keepNameOnly drops the annotations above all, in which kubectl keeps a copy of the whole object.
func keepNameOnly(obj any) (any, error) {
	if partial, ok := obj.(*metav1.PartialObjectMetadata); ok {
		partial.Annotations, partial.Labels, partial.ManagedFields, partial.OwnerReferences = nil, nil, nil, nil
	}
	return obj, nil
}
