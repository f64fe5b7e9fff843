package watch

import (
	"iter"
	"maps"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// Parents says which parent an event is for. It knows those that have been reconciled, as each is at the start.
// So a parent that the manager does not serve is never queued. The zero value is ready for use.
type Parents struct {
	mu        sync.RWMutex
	byUID     map[types.UID]client.ObjectKey
	followers map[followed]sets.Set[client.ObjectKey]
}

type followed struct {
	kind schema.GroupKind
	key  client.ObjectKey
}

// Add makes a parent known.
func (p *Parents) Add(uid types.UID, parent client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byUID == nil {
		p.byUID, p.followers = map[types.UID]client.ObjectKey{}, map[followed]sets.Set[client.ObjectKey]{}
	}
	p.byUID[uid] = parent
}

// Remove forgets a parent, and what it follows.
func (p *Parents) Remove(uid types.UID) {
	p.mu.Lock()
	defer p.mu.Unlock()
	parent := p.byUID[uid]
	delete(p.byUID, uid)
	maps.DeleteFunc(p.followers, func(_ followed, parents sets.Set[client.ObjectKey]) bool { return parents.Delete(parent).Len() == 0 })
}

func (p *Parents) follow(parent client.ObjectKey, obj followed) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.followers[obj] == nil {
		p.followers[obj] = sets.New[client.ObjectKey]()
	}
	p.followers[obj].Insert(parent)
}

func (p *Parents) withUID(uid types.UID) []reconcile.Request {
	p.mu.RLock()
	defer p.mu.RUnlock()
	if parent, ok := p.byUID[uid]; ok {
		return []reconcile.Request{{NamespacedName: parent}}
	}
	return nil
}

func (p *Parents) following(obj followed) []reconcile.Request {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return requests(maps.Keys(p.followers[obj]))
}

func (p *Parents) all() []reconcile.Request {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return requests(maps.Values(p.byUID))
}

func requests(parents iter.Seq[client.ObjectKey]) (all []reconcile.Request) {
	for parent := range parents {
		all = append(all, reconcile.Request{NamespacedName: parent})
	}
	return all
}
