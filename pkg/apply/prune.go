package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

// Prune deletes the children of the given kinds, such as &corev1.Service{}, that were not passed to Apply or
// Keep in this reconcile. Call it after the last of those, and only if every child could be built.
//
// A child is an object that the parent controls, that this field owner has applied or a manager named in
// MigrateFrom has written, and that has no [PruneAnnotation].
//
// After a failure or a dry run, an old child's replacement may not exist. Prune then only logs what it would delete.
func (w *Writer) Prune(ctx context.Context, ofKinds ...client.Object) error {
	if w.write.Policy.Parent.GetDeletionTimestamp() != nil {
		return nil
	}
	obstacle := w.ledger.pruneObstacle()
	var errs []error
	gvks := make([]schema.GroupVersionKind, len(ofKinds))
	for i, kind := range ofKinds {
		t, err := server.TargetOf(w.write.Policy.Scheme, kind)
		if gvks[i] = t.GVK; err == nil {
			err = w.pruneKind(ctx, t.GVK, obstacle)
		}
		errs = append(errs, err)
	}
	if obstacle != nil {
		return errors.Join(errs...)
	}
	err := errors.Join(append(errs, w.pruneInventory(ctx, gvks), w.forgetUnwanted(ctx, gvks))...)
	if err == nil && !w.server.IsDryRun() && w.ledger.pruneObstacle() == nil { // A removal may have been put off.
		w.state.mayHaveUnlabelled.Store(false)
		w.state.predecessor.Store(nil)
	}
	return err
}

func (w *Writer) pruneKind(ctx context.Context, gvk schema.GroupVersionKind, obstacle error) error {
	kind, err := w.describe(gvk)
	namespace := w.parent.Namespace
	if !kind.IsNamespaced {
		namespace = ""
	}
	var children, unlabelled []client.Object
	if err == nil {
		children, err = w.cache.List(ctx, gvk, namespace, w.write.Policy.Parent.GetUID())
	}
	canHaveReference := namespace == w.parent.Namespace
	if err == nil && obstacle == nil && canHaveReference {
		unlabelled, err = w.unwantedUnlabelled(ctx, gvk, children)
	}
	if err == nil && obstacle == nil && canHaveReference {
		err = w.pruneRestored(ctx, gvk, kind)
	}
	if server.IsMissingKind(err) || !canHaveReference && apierrors.IsForbidden(err) { // The inventory still finds these.
		return nil
	} else if err != nil {
		return fmt.Errorf("list %s: %w", gvk.Kind, err)
	}
	for _, child := range append(unlabelled, children...) {
		err = errors.Join(err, w.pruneChild(ctx, server.Target{GVK: gvk, NamespacedName: client.ObjectKeyFromObject(child)}, kind, child, obstacle))
	}
	return err
}

func (w *Writer) pruneChild(ctx context.Context, t server.Target, kind server.Kind, child client.Object, obstacle error) error {
	if w.ledger.isWanted(t) {
		return nil
	}
	policy := w.write.Policy
	policy.Mode = ownership.ByLabel
	policy.IsRetained = !metav1.IsControlledBy(child, policy.Parent)
	isListed := func(item ownership.Item) bool { return w.ledger.idOf(write.TargetOfItem(item)) == w.ledger.idOf(t) }
	switch {
	case slices.ContainsFunc(policy.Inventory(), isListed): // It is deleted together with its inventory item.
	case !metav1.IsControlledBy(child, policy.Parent) && ownership.MadeFor(child) != policy.Parent.GetUID():
	case obstacle == nil:
		return ignorePutOff(w.remove(ctx, write.Request{Target: t, Kind: kind, Mode: policy.Mode, Retain: policy.IsRetained}, child))
	case policy.MayPrune(child):
		// If this is part of an upgrade, it must still wait for its turn once the obstacle is gone.
		_ = w.checkQueue(ctx, &request{Request: write.Request{Target: t}, entry: &entry{}}, write.Proposal{Purpose: write.Removal})
		logf.FromContext(ctx).Info("Not pruned yet", "object", t.String(), "reason", obstacle.Error())
	}
	return nil
}

// unwantedUnlabelled reads the children that are in no cache of Watch's, since they have lost their label or are an
// earlier operator's. One list finds those from before this process. The others are read by name.
func (w *Writer) unwantedUnlabelled(ctx context.Context, gvk schema.GroupVersionKind, cached []client.Object) (children []client.Object, err error) {
	keys := w.state.appliedOfKind(gvk, func(id objectID) bool { return w.ledger.find(id) == nil })
	if w.state.mayHaveUnlabelled.Load() {
		var listed []client.ObjectKey
		listed, err = w.cache.Unlabelled(ctx, gvk)
		keys = append(keys, listed...)
	}
	for i, key := range keys {
		t := server.Target{GVK: gvk, NamespacedName: key}
		isCached := slices.ContainsFunc(cached, func(child client.Object) bool { return client.ObjectKeyFromObject(child) == key })
		if w.ledger.isWanted(t) || isCached || slices.Contains(keys[:i], key) {
			continue
		} else if child, err := w.server.Get(ctx, t); err != nil {
			return nil, err
		} else if child != nil {
			children = append(children, child)
		}
	}
	return children, err
}

// pruneRestored deletes the children of the parent that this one was restored from, unless they were taken back.
// Data stays, since it may be what an earlier parent of the same name has left on purpose.
func (w *Writer) pruneRestored(ctx context.Context, gvk schema.GroupVersionKind, kind server.Kind) error {
	predecessor := w.state.predecessor.Load()
	if of := kinds.Of(gvk); predecessor == nil || of.HoldsData || of.SecretField != "" {
		return nil
	}
	children, err := w.cache.List(ctx, gvk, w.parent.Namespace, *predecessor)
	for _, child := range children {
		t := server.Target{GVK: gvk, NamespacedName: client.ObjectKeyFromObject(child)}
		if ownership.MadeFor(child) == *predecessor && w.write.Policy.HadReference(child) && !w.ledger.isWanted(t) {
			err = errors.Join(err, ignorePutOff(w.remove(ctx, write.Request{Target: t, Kind: kind, Mode: ownership.ByLabel, Predecessor: *predecessor}, child)))
		}
	}
	return err
}

// forgetUnwanted drops what is remembered, here and on the parent, of children that are no longer wanted.
func (w *Writer) forgetUnwanted(ctx context.Context, pruned []schema.GroupVersionKind) error {
	status := w.parent
	status.Subresource = server.Status
	statusID := w.ledger.idOf(status)
	w.state.keepOnly(func(id objectID) bool {
		return id == statusID || id == w.ledger.idOf(w.parent) || w.ledger.find(id) != nil
	})
	policy, unwanted := w.write.Policy, map[string]string{}
	prunesJobs := slices.ContainsFunc(pruned, func(gvk schema.GroupVersionKind) bool { return kinds.Of(gvk).RunsOnce })
	for key := range policy.Notes {
		isWanted := func(e *entry) bool {
			return e.intent != mentioned && (key == w.createdNote(e.Target) || kinds.Of(e.GVK).RunsOnce && key == policy.CompletedAnnotation(e.NamespacedName))
		}
		if (strings.HasPrefix(key, policy.CreatedPrefix()) || prunesJobs && strings.HasPrefix(key, policy.CompletedPrefix())) &&
			!slices.ContainsFunc(w.ledger.entries, isWanted) {
			unwanted[key] = ""
		}
	}
	if len(unwanted) == 0 {
		return nil
	}
	return w.parentError(ctx, w.write.PatchParent(ctx, server.PatchMetadata{Annotations: unwanted}))
}
