// Package managedfields answers who owns which fields of an object, and moves fields between managers.
// It needs no schema and no server: the field sets themselves show which lists are keyed.
package managedfields

import (
	"bytes"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// BeforeFirstApply is the manager that the server gives all fields of an object that has no managedFields.
const BeforeFirstApply = "before-first-apply"

// Entry is one entry of managedFields, decoded.
type Entry struct {
	metav1.ManagedFieldsEntry
	Fields *fieldpath.Set
}

// Entries are an object's managedFields. No method changes its receiver.
type Entries []Entry

// Applier identifies the entry that an apply writes.
type Applier struct{ Manager, Subresource, APIVersion string }

// Wrote reports whether an entry is the applier's, at any API version.
func (a Applier) Wrote(entry metav1.ManagedFieldsEntry) bool {
	return entry.Manager == a.Manager && entry.Subresource == a.Subresource &&
		entry.Operation == metav1.ManagedFieldsOperationApply
}

// Decode reads an object's managedFields.
func Decode(encoded []metav1.ManagedFieldsEntry) (Entries, error) {
	entries := make(Entries, len(encoded))
	for i, entry := range encoded {
		entries[i] = Entry{entry, &fieldpath.Set{}}
		if entry.FieldsV1 == nil {
			continue
		}
		raw, err := entry.FieldsV1.MarshalJSON()
		if err := errors.Join(err, entries[i].Fields.FromJSON(bytes.NewReader(raw))); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// Encode drops empty entries, and merges those that have come to be the same, of which the server keeps only the last.
func (entries Entries) Encode() ([]metav1.ManagedFieldsEntry, error) {
	var merged Entries
	for _, entry := range entries {
		merged = merged.add(entry)
	}
	encoded := make([]metav1.ManagedFieldsEntry, len(merged))
	for i, entry := range merged {
		encoded[i] = entry.ManagedFieldsEntry
		encoded[i].FieldsV1 = &metav1.FieldsV1{}
		raw, err := entry.Fields.ToJSON()
		if err := errors.Join(err, encoded[i].FieldsV1.UnmarshalJSON(raw)); err != nil {
			return nil, err
		}
	}
	return encoded, nil
}

// isSame reports whether the server treats two entries as the same. It tells updates apart by API version.
func (e Entry) isSame(other Entry) bool {
	return e.Manager == other.Manager && e.Subresource == other.Subresource && e.Operation == other.Operation &&
		(e.Operation == metav1.ManagedFieldsOperationApply || e.APIVersion == other.APIVersion)
}

// add writes to its receiver, so it is called on a copy.
func (entries Entries) add(entry Entry) Entries {
	if i := slices.IndexFunc(entries, entry.isSame); i >= 0 {
		entries[i].Fields = entries[i].Fields.Union(entry.Fields)
	} else if !entry.Fields.Empty() {
		entries = append(entries, entry)
	}
	return entries
}

// Equal reports whether the same managers own the same fields, in the same order of entries.
func (entries Entries) Equal(others Entries) bool {
	return slices.EqualFunc(entries, others, func(a, b Entry) bool {
		return a.isSame(b) && a.APIVersion == b.APIVersion && (a.Fields == b.Fields || a.Fields.Equals(b.Fields))
	})
}

// Split returns the fields that an applier owns, and those that anyone else does.
func (entries Entries) Split(applier Applier) (own, others *fieldpath.Set) {
	own, others = &fieldpath.Set{}, &fieldpath.Set{}
	for _, entry := range entries {
		if applier.Wrote(entry.ManagedFieldsEntry) {
			own = own.Union(entry.Fields)
		} else {
			others = others.Union(entry.Fields)
		}
	}
	return own, others
}

// Owns reports whether an applier owns the field at path.
func (entries Entries) Owns(applier Applier, path fieldpath.Path) bool {
	return slices.ContainsFunc(entries, func(e Entry) bool { return applier.Wrote(e.ManagedFieldsEntry) && e.Fields.Has(path) })
}

// OtherManagers returns who else owns the field at path, or anything in it.
func (entries Entries) OtherManagers(applier Applier, path fieldpath.Path) []string {
	var managers []string
	for _, entry := range entries {
		if !applier.Wrote(entry.ManagedFieldsEntry) && !Within(entry.Fields, path).Empty() {
			managers = append(managers, entry.Manager)
		}
	}
	return managers
}

// OtherVersions returns the API versions that the entries name, besides the given one.
func (entries Entries) OtherVersions(apiVersion string) []string {
	var versions []string
	for _, entry := range entries {
		if entry.APIVersion != apiVersion && !slices.Contains(versions, entry.APIVersion) {
			versions = append(versions, entry.APIVersion)
		}
	}
	return versions
}

// Within returns the members of a set that are at or below a path.
func Within(fields *fieldpath.Set, path fieldpath.Path) *fieldpath.Set {
	return fields.Difference(fields.RecursiveDifference(fieldpath.NewSet(path)))
}

// Filter returns the members of a set for which keep is true.
func Filter(fields *fieldpath.Set, keep func(fieldpath.Path) bool) *fieldpath.Set {
	kept := &fieldpath.Set{}
	fields.Iterate(func(path fieldpath.Path) {
		if keep(path) {
			kept.Insert(path.Copy())
		}
	})
	return kept
}
