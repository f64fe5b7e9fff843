package apply

import (
	"context"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// knownKinds are the kinds of the children of all a controller's parents. They serve a parent that has no record.
type knownKinds struct {
	mu  sync.Mutex
	all []schema.GroupVersionKind

	// loading keeps a second worker from going on with half of the kinds.
	loading  sync.Mutex
	isLoaded bool
}

func (k *knownKinds) has(kind schema.GroupKind) bool {
	return slices.ContainsFunc(k.all, func(gvk schema.GroupVersionKind) bool { return gvk.GroupKind() == kind })
}

// isNew is false for the first parent of all, whose kinds are the usual ones.
func (k *knownKinds) isNew(kind schema.GroupKind) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.all != nil && !k.has(kind)
}

func (k *knownKinds) add(r record.Record) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range r.Children {
		if gvk := c.GroupVersionKind(); !k.has(gvk.GroupKind()) {
			k.all = append(k.all, gvk)
		}
	}
}

// noteKinds comes at the end of Sync, when the record has the children that were written.
func (w *Writer) noteKinds() { w.applier.knownKinds.add(w.record.Record) }

// allKinds reads the other parents' records from the manager's cache, the first time that it is called.
func (w *Writer) allKinds(ctx context.Context) []schema.GroupVersionKind {
	k := &w.applier.knownKinds
	k.loading.Lock()
	defer k.loading.Unlock()
	if !k.isLoaded && w.record.isSupported && w.applier.cluster.Manager != nil {
		parents := server.NewList(w.engine.Policy.Scheme, w.parent.GVK)
		// Without the list, a child may stay that could have been pruned. That is no reason to fail.
		k.isLoaded = w.applier.cluster.Manager.GetCache().List(ctx, parents, client.UnsafeDisableDeepCopy) == nil
		_ = meta.EachListItem(parents, func(parent runtime.Object) error {
			stored, _ := record.Read(parent.(client.Object), w.ledger.fieldOwner)
			k.add(stored)
			return nil
		})
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.all)
}
