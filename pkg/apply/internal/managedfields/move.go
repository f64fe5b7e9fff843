package managedfields

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Selector picks fields of an entry. It may return nil for none.
type Selector func(Entry) *fieldpath.Set

// Release takes the selected fields from their managers, and leaves them with no owner.
func (entries Entries) Release(selected Selector) Entries {
	after := slices.Clone(entries)
	for i, entry := range entries {
		if fields := selected(entry); fields != nil {
			after[i].Fields = entry.Fields.Difference(fields)
		}
	}
	return after
}

// Move gives the selected fields to an applier. An entry that is made for them has the API version of their paths.
func (entries Entries) Move(to Applier, selected Selector) Entries {
	after := entries.Release(selected)
	for i, entry := range entries {
		to.APIVersion = entry.APIVersion
		after = after.add(to.entry(entry.Fields.Difference(after[i].Fields)))
	}
	return after
}

// Transfer makes an applier the only owner of the field at path and of all in it, also if nobody owned it.
func (entries Entries) Transfer(to Applier, path fieldpath.Path) Entries {
	return slices.Clone(entries).add(to.entry(fieldpath.NewSet(path))).
		Move(to, func(entry Entry) *fieldpath.Set { return Within(entry.Fields, path) })
}

// Share makes an applier one more owner of some fields.
func (entries Entries) Share(with Applier, fields *fieldpath.Set) Entries {
	return slices.Clone(entries).add(with.entry(fields))
}

// RecordPatch notes that a manager has patched the field at path.
// The server notes that only if the value changes.
func (entries Entries) RecordPatch(by Applier, path fieldpath.Path) Entries {
	entry := by.entry(fieldpath.NewSet(path))
	entry.Operation, entry.Subresource = metav1.ManagedFieldsOperationUpdate, ""
	return slices.Clone(entries).add(entry)
}

// Relabel changes the API version of the entries that have one of the given versions.
func (entries Entries) Relabel(from []string, to string) Entries {
	after := slices.Clone(entries)
	for i := range after {
		if slices.Contains(from, after[i].APIVersion) {
			after[i].APIVersion = to
		}
	}
	return after
}

func (a Applier) entry(fields *fieldpath.Set) Entry {
	return Entry{Fields: fields, ManagedFieldsEntry: metav1.ManagedFieldsEntry{
		Manager:     a.Manager,
		Operation:   metav1.ManagedFieldsOperationApply,
		APIVersion:  a.APIVersion,
		FieldsType:  "FieldsV1",
		Subresource: a.Subresource,
	}}
}
