package apply

import (
	"context"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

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
