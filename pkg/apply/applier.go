package apply

import (
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Applier remembers, between one controller's reconciles, which objects are up to date.
// It is safe for concurrent use. The zero value suits a client that has no cache, as in a test.
type Applier struct {
	apiReader client.Reader
	cache     cache.Cache
	recorder  events.EventRecorder

	mu      sync.Mutex
	parents map[types.NamespacedName]*memory

	indexed      sync.Map // of schema.GroupVersionKind to func() error
	strippedOnce sync.Once
}

// memory holds the verdicts on one parent's objects, by request.key.
type memory struct {
	uid      types.UID
	verdicts map[uint64]verdict
	failure  *failureText
}

// verdict is the outcome of one desired state at one resourceVersion. Losing it only costs a comparison.
type verdict struct {
	desired   uint64
	version   string // empty for an object that does not exist
	rejection *Error
}

// Setup lets the Applier read past the manager's cache, and raise Events under the controller's name.
// Call it before the manager starts.
func (a *Applier) Setup(mgr manager.Manager, controllerName string) {
	a.apiReader, a.cache, a.recorder = mgr.GetAPIReader(), mgr.GetCache(), mgr.GetEventRecorder(controllerName)
}

// For starts one reconcile of parent. The Writer does not change parent.
func (a *Applier) For(c client.Client, parent client.Object, owner client.FieldOwner) *Writer {
	name := client.ObjectKeyFromObject(parent)
	a.mu.Lock()
	defer a.mu.Unlock()
	known, ok := a.parents[name]
	if !ok || known.uid != parent.GetUID() {
		if a.parents == nil {
			a.parents = map[types.NamespacedName]*memory{}
		}
		known = &memory{uid: parent.GetUID(), verdicts: map[uint64]verdict{}}
		a.parents[name] = known
	}
	return &Writer{applier: a, client: c, parent: parent, owner: string(owner), memory: known}
}

// Forget frees what is remembered of a parent that no longer exists.
func (a *Applier) Forget(parent types.NamespacedName) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.parents, parent)
}

func (w *Writer) recall(key uint64) verdict {
	w.applier.mu.Lock()
	defer w.applier.mu.Unlock()
	return w.memory.verdicts[key]
}

func (w *Writer) remember(key uint64, v verdict) {
	w.applier.mu.Lock()
	defer w.applier.mu.Unlock()
	w.memory.verdicts[key] = v
}
