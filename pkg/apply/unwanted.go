package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// observeUnwanted finds the parent's children within a scope that this reconcile has not named, and whether each may be removed.
func (w *Writer) observeUnwanted(ctx context.Context, scope *pruneScope) ([]*child, error) {
	if scope == nil {
		return nil, nil
	}
	earlier := w.ledger.all(func(c *child) bool { return c.intent == unwanted })
	w.observeItems(ctx, func(item ownership.Item) bool {
		_, isInScope := scope.find(item.GroupVersionKind().GroupKind())
		return item.FieldsOnly || isInScope
	})
	var errs []error
	for _, kind := range scope.kinds {
		if err := w.observeKind(ctx, kind); err != nil {
			errs = append(errs, fmt.Errorf("list %s: %w", kind.Kind, err))
		}
	}
	w.observeRecorded(ctx, scope)
	if errs == nil {
		w.record.IsPartial = false
		w.record.MigratedFrom = w.engine.Policy.Migrated()
	}
	found := w.ledger.all(func(c *child) bool { return c.intent == unwanted && !slices.Contains(earlier, c) })
	return found, errors.Join(errs...)
}

func (w *Writer) observeKind(ctx context.Context, kind prunedKind) error {
	resource, err := w.describe(kind.GroupVersionKind)
	namespace := w.parent.Namespace
	if !resource.IsNamespaced {
		namespace = ""
	}
	canHaveReference := namespace == w.parent.Namespace
	var objects []client.Object
	if err == nil {
		objects, err = w.cache.List(ctx, kind.GroupVersionKind, namespace, w.engine.Policy.Parent.GetUID())
	}
	// The record and the inventory still name the children of a kind that cannot be listed.
	if server.IsMissingKind(err) || apierrors.IsForbidden(err) && (!canHaveReference || kind.origin != passedToPrune) {
		return nil
	}
	if err != nil {
		return err
	}
	for _, live := range objects {
		w.observeFound(ctx, kind, write.Request{Target: kind.target(client.ObjectKeyFromObject(live)), Resource: resource}, live)
	}
	if !canHaveReference {
		return nil
	}
	if err := w.observeUnlabelled(ctx, kind, resource); err != nil {
		return err
	}
	return w.observeRestored(ctx, kind, resource)
}

func (k prunedKind) target(key client.ObjectKey) server.Target {
	return server.Target{GVK: k.GroupVersionKind, NamespacedName: key}
}

// observeUnlabelled reads the children that are in no cache of Watch's, since they have lost their label or are an
// earlier operator's. A parent's record names them. Without one, a list finds those from before this process.
func (w *Writer) observeUnlabelled(ctx context.Context, kind prunedKind, resource server.Resource) error {
	keys := w.state.appliedOfKind(kind.GroupVersionKind, func(id objectID) bool { return w.ledger.find(id) == nil })
	policy := w.engine.Policy
	// An earlier operator's children get into the record when their kind is searched.
	hasNewSource := policy.MigrateFrom != nil && (w.record.MigratedFrom != policy.Migrated() || !w.record.HasKind(kind.GroupKind()) && kind.origin == passedToPrune)
	if w.mayHaveUnlabelled && (!w.record.isStored || hasNewSource) {
		listed, err := w.cache.Unlabelled(ctx, kind.GroupVersionKind)
		if err != nil {
			return err
		}
		keys = append(keys, listed...)
	}
	for _, key := range keys {
		t := kind.target(key)
		if w.ledger.isAccountedFor(t) {
			continue
		}
		live, err := w.server.Get(ctx, t)
		if err != nil {
			return err
		}
		if live != nil {
			w.observeFound(ctx, kind, write.Request{Target: t, Resource: resource}, live)
		}
	}
	return nil
}

// observeRestored finds the children of the parent that this one was restored from, unless they are taken back.
// One that had no owner reference stays, since it may be what an earlier parent of the same name has left on purpose.
func (w *Writer) observeRestored(ctx context.Context, kind prunedKind, resource server.Resource) error {
	predecessor, special := w.state.predecessor.Load(), kinds.Of(kind.GroupVersionKind)
	if predecessor == nil || special.HoldsData || special.SecretField != "" {
		return nil
	}
	objects, err := w.cache.List(ctx, kind.GroupVersionKind, w.parent.Namespace, *predecessor)
	for _, live := range objects {
		t := kind.target(client.ObjectKeyFromObject(live))
		if ownership.MadeFor(live) == *predecessor && w.engine.Policy.HadReference(live) && !w.ledger.isAccountedFor(t) {
			w.observeRemoval(ctx, write.Request{Target: t, Resource: resource, Mode: ownership.ByLabel, Predecessor: *predecessor}, live)
		}
	}
	return err
}

// observeRecorded reads the children that the record names, and that no list has shown.
func (w *Writer) observeRecorded(ctx context.Context, scope *pruneScope) {
	for _, entry := range slices.Clone(w.record.Children) {
		kind, isInScope := scope.find(entry.GroupVersionKind().GroupKind())
		req := write.Request{Target: kind.target(client.ObjectKey{Namespace: cmp.Or(entry.Namespace, w.parent.Namespace), Name: entry.Name})}
		if resource, err := w.describe(req.GVK); isInScope && err == nil && !resource.IsNamespaced {
			req.Namespace = ""
		}
		if !isInScope || w.ledger.isAccountedFor(req.Target) {
			continue
		}
		live, err := w.getAtAnyVersion(ctx, &req)
		switch {
		case apierrors.IsForbidden(err): // The build that has dropped the kind may have dropped its rights too.
			w.enterUnwanted(req).plan.Notice = "is no longer wanted, and stays, since the operator's role may not read it"
			w.cache.ReconcileAfter(time.Minute) // No event shows that the role has changed.
		case err != nil:
			w.fail(w.enterUnwanted(req), err)
		case live == nil || !w.observeFound(ctx, kind, req, live):
			w.record.Remove(entry)
		}
	}
}

// observeFound reports whether an object is an unwanted child.
func (w *Writer) observeFound(ctx context.Context, kind prunedKind, req write.Request, live client.Object) bool {
	parent := w.engine.Policy.Parent
	isControlled := metav1.IsControlledBy(live, parent)
	if w.ledger.isAccountedFor(req.Target) || !isControlled && ownership.MadeFor(live) != parent.GetUID() {
		return false
	}
	recorded, isRecorded := w.record.Find(w.recordEntry(req.Target))
	special := kinds.Of(req.GVK)
	switch canHaveReference := w.parent.Namespace == "" || w.parent.Namespace == req.Namespace; {
	case canHaveReference && !isControlled:
		req.Retain = true
	case isRecorded:
		req.Retain = recorded.IsRetained
	case isControlled: // An earlier release gave data an owner reference too.
		req.Retain = special.HoldsData && kind.origin != passedToPrune
	default:
		req.Retain = special.HoldsData || special.SecretField != ""
	}
	req.Mode = ownership.ByLabel // This lets a child's marks stand for an owner reference.
	w.observeRemoval(ctx, req, live)
	return true
}
