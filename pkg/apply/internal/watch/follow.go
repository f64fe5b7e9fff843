package watch

import (
	"cmp"
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	apiwatch "k8s.io/apimachinery/pkg/watch"
	toolscache "k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// following is who follows which objects that are no children. None of them is cached: a watch of their metadata
// only queues the parents, and lasts for as long as one of them follows an object of its kind in its namespace.
type following struct {
	mu      sync.Mutex
	watches map[server.Target]*metadataWatch // by kind and namespace
	// isCurrent has each parent's objects. It is false for those that its latest reconcile has not asked for yet.
	isCurrent map[client.ObjectKey]map[server.Target]bool
}

type metadataWatch struct {
	stop    context.CancelFunc
	parents map[string]sets.Set[client.ObjectKey] // by the object's name
}

func kindAndNamespace(t server.Target) server.Target {
	return server.Target{GVK: t.GVK, NamespacedName: client.ObjectKey{Namespace: t.Namespace}}
}

// follow reconciles a parent whenever an object changes after this call.
func (s *Source) follow(ctx context.Context, parent client.ObjectKey, t server.Target) error {
	if s.ctx == nil {
		return errNotStarted
	}
	if s.addFollower(parent, t, "") {
		return nil
	}
	// Every reconcile takes the lock, so it is not held during a request.
	version, err := s.probe(ctx, t.GVK, t.Namespace)
	if err != nil {
		return err
	}
	s.addFollower(parent, t, cmp.Or(version, "0"))
	return nil
}

// addFollower starts a watch at a version, if there is no watch yet. It does nothing, and returns false, if there is neither.
func (s *Source) addFollower(parent client.ObjectKey, t server.Target, version string) bool {
	f, scope := &s.followed, kindAndNamespace(t)
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.watches == nil {
		f.watches, f.isCurrent = map[server.Target]*metadataWatch{}, map[client.ObjectKey]map[server.Target]bool{}
	}
	w := f.watches[scope]
	if w == nil && version == "" {
		return false
	}
	if w == nil {
		running, stop := context.WithCancel(s.ctx)
		w = &metadataWatch{stop, map[string]sets.Set[client.ObjectKey]{}}
		f.watches[scope] = w
		go s.watchMetadata(running, w, scope, version)
	}
	if w.parents[t.Name] == nil {
		w.parents[t.Name] = sets.New[client.ObjectKey]()
	}
	if f.isCurrent[parent] == nil {
		f.isCurrent[parent] = map[server.Target]bool{}
	}
	w.parents[t.Name].Insert(parent)
	f.isCurrent[parent][t] = true
	return true
}

// expire starts a reconcile. The parent stops following what the last one did not ask for.
func (f *following) expire(parent client.ObjectKey) {
	f.mu.Lock()
	defer f.mu.Unlock()
	objects := f.isCurrent[parent]
	for t, isCurrent := range objects {
		if objects[t] = false; isCurrent {
			continue
		}
		delete(objects, t)
		w := f.watches[kindAndNamespace(t)]
		if w.parents[t.Name].Delete(parent).Len() == 0 {
			delete(w.parents, t.Name)
		}
		if len(w.parents) == 0 {
			w.stop()
			delete(f.watches, kindAndNamespace(t))
		}
	}
	if len(objects) == 0 {
		delete(f.isCurrent, parent)
	}
}

// Forget ends all that a parent follows.
func (s *Source) Forget(parent client.ObjectKey) {
	s.followed.expire(parent)
	s.followed.expire(parent)
}

func (s *Source) watchMetadata(ctx context.Context, w *metadataWatch, scope server.Target, version string) {
	source := &toolscache.ListWatch{WatchFuncWithContext: func(ctx context.Context, options metav1.ListOptions) (apiwatch.Interface, error) {
		return s.client.Watch(ctx, server.NewMetadataList(scope.GVK), &client.ListOptions{Namespace: scope.Namespace, Raw: &options})
	}}
	for {
		if events, err := watchtools.NewRetryWatcherWithContext(ctx, version, source); err == nil {
			for event := range events.ResultChan() {
				if obj, ok := event.Object.(client.Object); ok {
					s.followed.mu.Lock()
					enqueue(s.queue, w.parents[obj.GetName()].UnsortedList())
					s.followed.mu.Unlock()
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pollInterval):
		}
		// The version has expired, so any change may have been missed.
		version, _ = s.probe(ctx, scope.GVK, scope.Namespace)
		s.followed.mu.Lock()
		for _, parents := range w.parents {
			enqueue(s.queue, parents.UnsortedList())
		}
		s.followed.mu.Unlock()
	}
}
