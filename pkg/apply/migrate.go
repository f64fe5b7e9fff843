package apply

import (
	"errors"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

var errNeedsMigration = because(ReasonNeedsMigration,
	errors.New("a dry run cannot tell the outcome, because managedFields would have to be rewritten first"))

// MigrateFrom takes over the fields of earlier managers, once for each child and for the parent's status.
// What they wrote and the Writer does not is then removed. Name the manager that the operator had when it
// used Create and Update, or an earlier field owner. Finalizers and a replica count are left to them.
//
// Every program that is built as "manager" writes under that name, and its fields would be taken too.
func (w *Writer) MigrateFrom(managers ...string) {
	w.migrateFrom = slices.Compact(slices.Sorted(slices.Values(append(w.migrateFrom, managers...))))
}

// migrationMark is the value of the annotation that says that an object has been migrated.
func (w *Writer) migrationMark() string { return strings.Join(w.migrateFrom, ",") }

func (w *Writer) migrateChild(p *plan) {
	spared := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "finalizers"))
	if p.req.spec()["replicas"] == nil {
		spared.Insert(replicasPath)
	}
	w.migrate(p, func(fields *fieldpath.Set) *fieldpath.Set { return fields.RecursiveDifference(spared) })
}

// migrateStatus marks the parent in the same patch, since a status apply cannot carry an annotation.
func (w *Writer) migrateStatus(p *plan) {
	status := fieldpath.NewSet(fieldpath.MakePathOrDie(statusField))
	w.migrate(p, func(fields *fieldpath.Set) *fieldpath.Set {
		return fields.Difference(fields.RecursiveDifference(status))
	})
	if p.changed {
		p.annotations = map[string]string{w.annotation(migratedPrefix): w.migrationMark()}
	}
}

// migrate does not use client-go's csaupgrade, which can spare no field, passes over
// managers that applied, and drops the entries of other API versions.
func (w *Writer) migrate(p *plan, wanted func(*fieldpath.Set) *fieldpath.Set) {
	done := strings.Split(p.req.live.GetAnnotations()[w.annotation(migratedPrefix)], ",")
	for i, old := range p.owners {
		if !slices.Contains(w.migrateFrom, old.Manager) || slices.Contains(done, old.Manager) ||
			old.Subresource != p.req.subresource || old.isApplier(w.owner, p.req.subresource) {
			continue
		}
		if taken := wanted(old.fields); !taken.Empty() {
			p.owners[i].fields = old.fields.Difference(taken)
			p.give(w.owner, old.APIVersion, taken)
		}
	}
}
