package plan

import (
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// beforeFirstApply is the manager that the server gives all fields of an object that has no managedFields.
const beforeFirstApply = "before-first-apply"

var (
	replicasPath = fieldpath.MakePathOrDie("spec", "replicas")
	labelPath    = fieldpath.MakePathOrDie("metadata", "labels", ownership.ParentLabel)
)

func annotationPath(key string) fieldpath.Path {
	return fieldpath.MakePathOrDie("metadata", "annotations", key)
}

func (d *draft) migrateChild() {
	spared := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "finalizers"),
		annotationPath(ownership.HelmKeepAnnotation), annotationPath(ownership.PruneAnnotation))
	if content.At(d.desired.Object, replicasPath) == nil {
		spared.Insert(replicasPath)
	}
	// No pod rolls for what only a chart sets, and a value that it generated may exist nowhere else. See reclaim for what we state.
	ofChart := spared.Union(fieldpath.NewSet(fieldpath.MakePathOrDie("spec", "template")))
	if isSecret(d.desired) {
		ofChart.Insert(fieldpath.MakePathOrDie(dataField))
	}
	d.migrate(func(old managedfields.Entry) *fieldpath.Set {
		if old.Manager == ownership.HelmManager || d.isOffered() {
			return old.Fields.RecursiveDifference(ofChart)
		}
		return old.Fields.RecursiveDifference(spared)
	})
}

func (d *draft) isOffered() bool {
	relation, _ := d.Policy.MayWrite(d.Live)
	return relation == ownership.Offered
}

// migrateStatus marks the parent in the same patch, since a status apply cannot carry an annotation.
func (d *draft) migrateStatus() {
	d.migrate(func(old managedfields.Entry) *fieldpath.Set {
		return managedfields.Within(old.Fields, fieldpath.MakePathOrDie(statusField))
	})
	if !d.after.Equal(d.before) {
		d.annotations = map[string]string{d.Policy.MigratedAnnotation(): d.Policy.Migrated()}
		d.after = d.after.RecordPatch(d.us, annotationPath(d.Policy.MigratedAnnotation()))
	}
}

// migrate does not use client-go's csaupgrade, which can spare no field, skips
// managers that applied, and drops the entries of other API versions.
func (d *draft) migrate(wanted managedfields.Selector) {
	var done []string
	// A mark holds only for the object that it was made on. On a copy, it is another manager's field.
	if key := d.Policy.MigratedAnnotation(); slices.ContainsFunc(d.before, func(entry managedfields.Entry) bool {
		return entry.Manager == d.us.Manager && entry.Fields.Has(annotationPath(key)) &&
			(d.Subresource != "" || d.us.Wrote(entry.ManagedFieldsEntry))
	}) {
		done = strings.Split(d.Live.GetAnnotations()[key], ",")
	}
	d.after = d.after.Move(d.us, func(old managedfields.Entry) *fieldpath.Set {
		isEarlier := slices.Contains(d.Policy.MigrateFrom, old.Manager) && !slices.Contains(done, old.Manager) ||
			d.Policy.MigrateFrom != nil && old.Manager == beforeFirstApply && d.Subresource != "" // for a child, see reclaim
		if !isEarlier || old.Subresource != d.Subresource || d.us.Wrote(old.ManagedFieldsEntry) {
			return nil
		}
		return wanted(old)
	})
}

// HandoverManager keeps fields that are not ours and have no other owner, such as a replica count that we no longer set.
const HandoverManager = "kubebuilder-ssa-handover"

func (d *draft) handover() managedfields.Applier {
	return managedfields.Applier{Manager: HandoverManager, APIVersion: d.us.APIVersion}
}

// handOverReplicas keeps the running count when the desired state stops naming one, since a field that
// loses its last owner is removed. It returns false if it must first know whether the kind can be scaled.
func (d *draft) handOverReplicas() (isDone bool) {
	others := d.after.OtherManagers(d.us, replicasPath)
	switch isWanted := content.At(d.desired.Object, replicasPath) != nil; {
	case !isWanted && others == nil && d.after.Owns(d.us, replicasPath):
		if !d.Kind.IsBuiltin && d.HasScale == nil {
			return false
		} else if d.Kind.IsBuiltin || *d.HasScale {
			d.after = d.after.Transfer(d.handover(), replicasPath)
		}
	case isWanted && !d.Force && slices.Equal(others, []string{HandoverManager}):
		d.after = d.after.Transfer(d.us, replicasPath) // a conflict with ourselves is none
	}
	return true
}
