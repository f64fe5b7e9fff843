package apply

import (
	"context"
	"errors"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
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

// forgetUnwanted drops what is remembered, here and on the parent, of children that are no longer wanted.
func (w *Writer) forgetUnwanted(ctx context.Context, scope *pruneScope) error {
	if scope == nil || w.ledger.pruneObstacle() != nil {
		return nil
	}
	status := w.parent
	status.Subresource = server.Status
	statusID, parentID := w.ledger.idOf(status), w.ledger.idOf(w.parent)
	w.state.keepOnly(func(id objectID) bool {
		c := w.ledger.find(id)
		return id == statusID || id == parentID || c != nil && (c.intent != unwanted || c.outcome != succeeded)
	})
	isLeft := func(c *child) bool {
		return c.intent == unwanted && c.plan.Need == decide.Removal && c.outcome != succeeded
	}
	if !w.server.IsDryRun() && !w.ledger.has(isLeft) {
		w.state.mayHaveUnlabelled.Store(false)
		w.state.predecessor.Store(nil)
	}
	if err := w.shortenInventory(ctx); err != nil {
		return err
	}
	return w.dropNotes(ctx, scope)
}

// dropNotes removes the parent's notes on the Jobs and the ordered children that it no longer has.
func (w *Writer) dropNotes(ctx context.Context, scope *pruneScope) error {
	policy := w.engine.Policy
	if len(policy.Notes) == 0 {
		return nil
	}
	coversJobs := scope.hasAllKinds || slices.ContainsFunc(scope.kinds, func(k prunedKind) bool { return kinds.Of(k.GroupVersionKind).RunsOnce })
	dropped, isAnyLeft := map[string]string{}, false
	for key := range policy.Notes {
		isWanted := w.ledger.has(func(c *child) bool {
			isOfJob := kinds.Of(c.GVK).RunsOnce && key == policy.CompletedAnnotation(c.NamespacedName)
			return c.isWanted() && (isOfJob || key == w.createdNote(c.Target))
		})
		switch {
		case !policy.IsAboutRuns(key):
		case isWanted || !coversJobs && strings.HasPrefix(key, policy.CompletedPrefix()):
			isAnyLeft = true
		default:
			dropped[key] = ""
		}
	}
	if len(dropped) == 0 {
		return nil
	}
	if !isAnyLeft {
		dropped[policy.NamespaceAnnotation()] = ""
	}
	return w.parentError(w.engine.PatchParent(ctx, server.PatchMetadata{Annotations: dropped}))
}
