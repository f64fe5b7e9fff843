package plan

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

var replicasPath = fieldpath.MakePathOrDie("spec", "replicas")

func (d *draft) migrateChild() {
	spared := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "finalizers"))
	if content.At(d.desired.Object, replicasPath) == nil {
		spared.Insert(replicasPath)
	}
	d.migrate(func(fields *fieldpath.Set) *fieldpath.Set { return fields.RecursiveDifference(spared) })
}

// migrateStatus marks the parent in the same patch, since a status apply cannot carry an annotation.
func (d *draft) migrateStatus() {
	d.migrate(func(fields *fieldpath.Set) *fieldpath.Set {
		return managedfields.Within(fields, fieldpath.MakePathOrDie(statusField))
	})
	if !d.after.Equal(d.before) {
		d.annotations = map[string]string{d.Policy.MigratedAnnotation(): d.Policy.Migrated()}
	}
}

// migrate does not use client-go's csaupgrade, which can spare no field, skips
// managers that applied, and drops the entries of other API versions.
func (d *draft) migrate(wanted func(*fieldpath.Set) *fieldpath.Set) {
	done := strings.Split(d.Live.GetAnnotations()[d.Policy.MigratedAnnotation()], ",")
	d.after = d.after.Move(d.us, func(old managedfields.Entry) *fieldpath.Set {
		if !slices.Contains(d.Policy.MigrateFrom, old.Manager) || slices.Contains(done, old.Manager) ||
			old.Subresource != d.Subresource || d.us.Wrote(old.ManagedFieldsEntry) {
			return nil
		}
		return wanted(old.Fields)
	})
}

// HandoverManager keeps a replica count that we no longer set, until someone else scales the workload.
const HandoverManager = "kubebuilder-ssa-handover"

// handOverReplicas keeps the running count when the desired state stops naming one.
// A field that loses its last owner is removed, and this one would be defaulted to 1.
func (d *draft) handOverReplicas() {
	if d.desired.GroupVersionKind().Group != "apps" {
		return
	}
	others := d.after.OtherManagers(d.us, replicasPath)
	switch isWanted := content.At(d.desired.Object, replicasPath) != nil; {
	case !isWanted && others == nil && d.after.Owns(d.us, replicasPath):
		d.after = d.after.Transfer(managedfields.Applier{Manager: HandoverManager, APIVersion: d.us.APIVersion}, replicasPath)
	case isWanted && !d.Force && slices.Equal(others, []string{HandoverManager}):
		d.after = d.after.Transfer(d.us, replicasPath) // a conflict with ourselves is none
	}
}
