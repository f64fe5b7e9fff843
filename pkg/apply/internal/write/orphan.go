package write

import (
	"cmp"
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// A parent that is deleted with --cascade=orphan gets the finalizer "orphan", which the garbage collector takes off without
// waiting for ours. To see that later, an entry in managedFields owns that finalizer in advance, beside one that never exists.
// Whoever removes a field takes it from its owners, so the entry is then left with only the other.
var (
	trippedCheck = fieldpath.NewSet(finalizerPath("kubebuilder-ssa/orphan-check"))
	armedCheck   = trippedCheck.Union(fieldpath.NewSet(finalizerPath(metav1.FinalizerOrphanDependents)))
)

func finalizerPath(name string) fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", "finalizers", value.NewValueInterface(name))
}

func (e *Engine) orphanChecker(apiVersion string) managedfields.Applier {
	return managedfields.Applier{Manager: e.Policy.OrphanCheckAnnotation(), APIVersion: apiVersion}
}

func (e *Engine) setOrphanCheck(c *change.Change, isWanted bool) {
	checker := e.orphanChecker(c.Us().APIVersion)
	c.Owners = slices.DeleteFunc(slices.Clone(c.Owners), func(entry managedfields.Entry) bool { return checker.Wrote(entry.ManagedFieldsEntry) })
	if isWanted {
		c.Owners = c.Owners.Share(checker, armedCheck)
	}
}

// orphanCheck returns the fields of that entry.
func (e *Engine) orphanCheck(ctx context.Context) (*fieldpath.Set, error) {
	t, targetErr := server.TargetOf(e.Policy.Scheme, e.Policy.Parent)
	parent, readErr := e.withManagedFields(ctx, t, e.Policy.Parent)
	entries, err := managedfields.Decode(parent.GetManagedFields())
	own, _ := entries.Split(e.orphanChecker(""))
	return own, cmp.Or(targetErr, readErr, err)
}

// IsOrphaning reports whether the parent is being deleted without its dependents.
func (e *Engine) IsOrphaning(ctx context.Context) (bool, error) {
	check, err := e.orphanCheck(ctx)
	if err != nil || check.Equals(trippedCheck) || slices.Contains(e.Policy.Parent.GetFinalizers(), metav1.FinalizerOrphanDependents) {
		return err == nil, err
	}
	// A parent of format version 2 names a child instead, which loses its owner reference.
	item := e.Policy.OrphanCheck()
	if item.Name == "" {
		return false, nil
	}
	child, err := e.Server.Get(ctx, TargetOfItem(item))
	if server.IsMissingKind(err) {
		return false, nil
	}
	return child != nil && ownership.MadeFor(child) == e.Policy.Parent.GetUID() && !metav1.IsControlledBy(child, e.Policy.Parent), err
}

// TargetOfItem returns the object that an item names.
func TargetOfItem(item ownership.Item) server.Target {
	return server.Target{GVK: item.GroupVersionKind(), NamespacedName: client.ObjectKey{Namespace: item.Namespace, Name: item.Name}}
}
