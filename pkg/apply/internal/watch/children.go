package watch

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Stores yields what each informer holds.
func (s *Source) Stores(yield func(Scope, toolscache.Store) bool) {
	s.informers.Range(func(scope, informer any) bool {
		return yield(scope.(Scope), informer.(toolscache.SharedIndexInformer).GetStore())
	})
}

// children returns the cache that covers a scope, once it is filled.
func (s *Source) children(ctx context.Context, wanted Scope, parent client.Object) (toolscache.Indexer, error) {
	informer := s.running(wanted)
	if informer == nil {
		var err error
		if informer, err = s.inform(ctx, wanted, parent); err != nil {
			return nil, err
		}
	}
	if !informer.HasSynced() {
		hasSynced := func(context.Context) (bool, error) { return informer.HasSynced(), s.ctx.Err() } // It never syncs once it is stopped.
		if err := wait.PollUntilContextCancel(ctx, 2*time.Millisecond, false, hasSynced); err != nil {
			return nil, err
		}
	}
	return informer.GetIndexer(), nil
}

func (s *Source) running(scope Scope) toolscache.SharedIndexInformer {
	for _, scope.Namespace = range []string{metav1.NamespaceAll, scope.Namespace} {
		if found, ok := s.informers.Load(scope); ok {
			return found.(toolscache.SharedIndexInformer)
		}
	}
	return nil
}

// inform watches the whole cluster if the manager does and the role allows it, and else the namespace that is asked for.
func (s *Source) inform(ctx context.Context, wanted Scope, parent client.Object) (toolscache.SharedIndexInformer, error) {
	if s.ctx == nil {
		return nil, errNotStarted
	}
	scope := wanted
	if !s.isManagerLimited(ctx, parent) {
		scope.Namespace = metav1.NamespaceAll
	}
	// An informer that may not list would keep the reconcile waiting for ever, and say nothing in the condition.
	_, err := s.probe(ctx, scope.GVK, scope.Namespace)
	if apierrors.IsForbidden(err) && scope != wanted {
		scope = wanted
		_, err = s.probe(ctx, scope.GVK, scope.Namespace)
	}
	if err != nil {
		return nil, err
	}

	// The lock is not held during the requests above, so that a slow one keeps no other worker waiting.
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.running(wanted); found != nil {
		return found, nil
	}
	informer := toolscache.NewSharedIndexInformer(s.listWatch(scope), server.NewObject(s.client.Scheme(), scope.GVK), 0,
		toolscache.Indexers{parentIndex: indexByParent})
	notify := func(obj any) {
		if unknown, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
			obj = unknown.Obj
		}
		if child, ok := obj.(client.Object); ok {
			enqueue(s.queue, s.Parents.withUID(ownership.MadeFor(child)))
		}
	}
	if _, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(before, after any) { notify(before); notify(after) },
	}); err != nil {
		return nil, err
	}
	go informer.RunWithContext(s.ctx)
	s.informers.Store(scope, informer)
	return informer, nil
}

// isManagerLimited asks the manager's cache for a parent in a namespace that cannot exist. The manager does not
// tell which namespaces it has, but a cache that has only some refuses the question.
func (s *Source) isManagerLimited(ctx context.Context, parent client.Object) bool {
	if parent.GetNamespace() == "" {
		return false
	}
	err := s.Manager.GetCache().Get(ctx, client.ObjectKey{Namespace: "-", Name: "-"}, parent.DeepCopyObject().(client.Object))
	return client.IgnoreNotFound(err) != nil
}

// listWatch drops other operators' children as they arrive.
func (s *Source) listWatch(scope Scope) toolscache.ListerWatcher {
	newList := func() client.ObjectList { return server.NewList(s.client.Scheme(), scope.GVK) }
	labelled := client.HasLabels{ownership.ParentLabel}
	return listThenWatch{&toolscache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
			return listChildren(ctx, s.client, scope)
		},
		WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
			events, err := s.client.Watch(ctx, newList(), &client.ListOptions{Namespace: scope.Namespace, Raw: &options}, labelled)
			if err != nil {
				return nil, err
			}
			return apiwatch.Filter(events, func(event apiwatch.Event) (apiwatch.Event, bool) {
				obj, isObject := event.Object.(client.Object)
				if !isObject || event.Type == apiwatch.Bookmark || scope.Holds(obj) {
					return event, true
				}
				return apiwatch.Event{Type: apiwatch.Deleted, Object: obj}, event.Type == apiwatch.Modified // It may have been ours.
			}), nil
		},
	}}
}

// listThenWatch keeps an informer from filling itself by a watch, which would bring all other operators' children.
type listThenWatch struct{ *toolscache.ListWatch }

func (listThenWatch) IsWatchListSemanticsUnSupported() bool { return true }
