package watch

import (
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Parents says which parent an event is for. It knows those that have been reconciled, as each is at the start.
// So a parent that the manager does not serve is never queued. The zero value is ready for use.
type Parents struct {
	mu    sync.RWMutex
	byUID map[types.UID]client.ObjectKey
}

// Add makes a parent known.
func (p *Parents) Add(uid types.UID, parent client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byUID == nil {
		p.byUID = map[types.UID]client.ObjectKey{}
	}
	p.byUID[uid] = parent
}

// Remove forgets a parent.
func (p *Parents) Remove(uid types.UID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.byUID, uid)
}

func (p *Parents) withUID(uid types.UID) []client.ObjectKey {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if parent, ok := p.byUID[uid]; ok {
		return []client.ObjectKey{parent}
	}
	return nil
}

func (p *Parents) all() []client.ObjectKey {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return slices.Collect(maps.Values(p.byUID))
}

func enqueue(queue workqueue.TypedRateLimitingInterface[reconcile.Request], parents []client.ObjectKey) {
	for _, parent := range parents {
		queue.Add(reconcile.Request{NamespacedName: parent})
	}
}
