package write

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// interimFields returns the fields that were written ahead of the apply.
func (d *draft) interimFields() *fieldpath.Set {
	fields := &fieldpath.Set{}
	for _, entry := range d.StoredOwners {
		if d.Policy.IsInterimManager(entry.Manager) {
			fields = fields.Union(entry.Fields.Leaves())
		}
	}
	return fields
}

// dropsInterimField reports whether the desired state lacks a field that was written ahead. The fingerprint does not show that.
// An annotation of the pod template does not count, since its removal would only restart the pods, for all such parents at once.
func (d *draft) dropsInterimField() bool {
	fields := d.interimFields()
	if fields.Empty() {
		return false
	}
	dropped := managedfields.Filter(fields.RecursiveDifference(fieldpath.NewSet(templatePath)), func(path fieldpath.Path) bool {
		return content.At(d.Desired.Object, path) == nil && !d.isIgnored(path)
	})
	return !dropped.Empty()
}

// takeSafePart lets the apply change or remove the fields that were written ahead of it.
func (d *draft) takeSafePart() {
	d.Owners = d.Owners.Move(d.Us(), func(entry managedfields.Entry) *fieldpath.Set {
		if !d.Policy.IsInterimManager(entry.Manager) {
			return nil
		}
		return entry.Fields
	})
}
