package apply

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/record"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// pruneScope is where unwanted children are looked for.
type pruneScope struct {
	kinds []prunedKind
	// hasAllKinds is true for Sync, which also covers what the parent's notes name.
	hasAllKinds bool
}

type prunedKind struct {
	schema.GroupVersionKind
	origin origin
}

// origin is how a kind came into the scope.
type origin uint8

const (
	passedToPrune origin = iota
	ofWantedChild
	remembered // A record has it, and the operator's role may not.
)

func (s *pruneScope) add(gvk schema.GroupVersionKind, from origin) {
	if _, exists := s.find(gvk.GroupKind()); !exists {
		s.kinds = append(s.kinds, prunedKind{gvk, from})
	}
}

func (s *pruneScope) find(kind schema.GroupKind) (prunedKind, bool) {
	i := slices.IndexFunc(s.kinds, func(k prunedKind) bool { return k.GroupKind() == kind })
	if i < 0 {
		return prunedKind{}, false
	}
	return s.kinds[i], true
}

// scopeOfSync has the kinds that the parent wants, and those that it has had.
func (w *Writer) scopeOfSync(ctx context.Context) *pruneScope {
	if w.engine.Policy.Parent.GetDeletionTimestamp() != nil {
		return nil
	}
	scope := &pruneScope{hasAllKinds: true}
	for _, c := range w.ledger.children {
		if c.isOwned() && (c.outcome != failed || c.stated != nil) {
			scope.add(c.GVK, ofWantedChild)
		}
	}
	ofAllParents := w.allKinds(ctx)
	if !w.record.isStored {
		for _, gvk := range ofAllParents {
			scope.add(gvk, remembered)
		}
		for _, earlier := range w.engine.Policy.MigrateFrom { // The field owner may have been renamed.
			stored, _ := record.Read(w.engine.Policy.Parent, earlier)
			for _, c := range stored.Children {
				w.record.Put(c)
			}
		}
	}
	for _, c := range w.record.Children {
		scope.add(c.GroupVersionKind(), remembered)
	}
	for _, item := range w.engine.Policy.Inventory() {
		scope.add(item.GroupVersionKind(), remembered)
	}
	return scope
}

func (w *Writer) scopeOfPrune(blanks []client.Object) (*pruneScope, error) {
	if w.engine.Policy.Parent.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	scope := &pruneScope{}
	var errs []error
	for _, blank := range blanks {
		t, err := server.TargetOf(w.engine.Policy.Scheme, blank)
		if err == nil {
			scope.add(t.GVK, passedToPrune)
		}
		errs = append(errs, err)
	}
	return scope, errors.Join(errs...)
}
