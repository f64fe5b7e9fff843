package apply

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// Prune deletes the children of the given kinds, such as &corev1.Service{}, that were not passed to Apply or
// Keep in this reconcile. Call it after the last of those, and only if every child could be built.
//
// A child is an object that the parent controls, that this field owner has applied or a manager named in
// MigrateFrom has written, and that has no [PruneAnnotation].
//
// After a failure or a dry run, an old child may be all that there is. Prune then only logs what it would delete.
func (w *Writer) Prune(ctx context.Context, kinds ...client.Object) error {
	if w.policy.Parent.GetDeletionTimestamp() != nil {
		return nil
	}
	obstacle := w.failure
	if slices.ContainsFunc(w.tried, func(id objectID) bool { return !slices.Contains(w.applied, id) }) {
		obstacle = errors.New("an object was applied as a dry run only")
	}
	var errs []error
	groupKinds := make([]schema.GroupKind, len(kinds))
	for i, kind := range kinds {
		t, err := targetOf(w.policy.Scheme, kind)
		if groupKinds[i] = t.gvk.GroupKind(); err == nil {
			err = w.pruneKind(ctx, t, obstacle)
		}
		errs = append(errs, err)
	}
	if obstacle != nil {
		return errors.Join(errs...)
	}
	errs = append(errs, w.pruneInventory(ctx, groupKinds), w.forgetUnwanted(ctx, groupKinds))
	if change, isNeeded := w.newOrphanCheck(true); isNeeded {
		errs = append(errs, w.setMetadata(ctx, change))
	}
	err := errors.Join(errs...)
	if err == nil && !w.executor.isDryClient {
		w.state.mayHaveUnlabelled.Store(false)
	}
	return err
}

func (w *Writer) pruneKind(ctx context.Context, t target, obstacle error) error {
	kind, err := w.reader.describe(t.gvk)
	if isMissingKind(err) || err == nil && !kind.IsNamespaced && w.policy.Parent.GetNamespace() != "" {
		return nil // none can have a reference to the parent
	}
	var list client.ObjectList
	var unlabelled []client.Object
	if err == nil {
		list, err = w.reader.listChildren(ctx, w.policy.Parent, t.gvk)
	}
	if err == nil && obstacle == nil && w.mayHaveUnlabelled() {
		unlabelled, err = w.unwantedUnlabelled(ctx, t)
	}
	if isMissingKind(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("list %s: %w", t.gvk.Kind, err)
	}
	for _, child := range unlabelled {
		err = errors.Join(err, w.pruneChild(ctx, t, child, obstacle))
	}
	listErr := meta.EachListItem(list, func(child runtime.Object) error {
		err = errors.Join(err, w.pruneChild(ctx, t, child.(client.Object), obstacle))
		return nil
	})
	return errors.Join(err, listErr)
}

func (w *Writer) pruneChild(ctx context.Context, t target, child client.Object, obstacle error) error {
	switch t.NamespacedName = client.ObjectKeyFromObject(child); {
	case !metav1.IsControlledBy(child, w.policy.Parent) || slices.Contains(w.wanted, t.id(w.policy.Manager)):
	case obstacle == nil:
		return w.remove(ctx, request{target: t}, child, plan.Prune)
	case w.policy.MayDelete(child):
		logf.FromContext(ctx).Info("Not pruned yet", "object", t.String(), "reason", obstacle.Error())
	}
	return nil
}

// forgetUnwanted drops what is remembered, here and on the parent, of children that are no longer wanted.
func (w *Writer) forgetUnwanted(ctx context.Context, kinds []schema.GroupKind) error {
	status, err := targetOf(w.policy.Scheme, w.policy.Parent)
	status.subresource = statusSubresource
	statusID := status.id(w.policy.Manager)
	w.state.keepOnly(func(id objectID) bool { return id == statusID || slices.Contains(w.wanted, id) })
	if !slices.Contains(kinds, schema.GroupKind{Group: "batch", Kind: "Job"}) {
		return err
	}
	unwanted, prefix := map[string]string{}, w.policy.CompletedPrefix()
	for key := range w.policy.Parent.GetAnnotations() {
		if strings.HasPrefix(key, prefix) && !slices.Contains(w.jobs, key) {
			unwanted[key] = ""
		}
	}
	if len(unwanted) == 0 {
		return err
	}
	return w.setMetadata(ctx, plan.SetMetadata{Annotations: unwanted})
}
