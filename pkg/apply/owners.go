package apply

import (
	"bytes"
	"errors"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// owner is one entry of managedFields, decoded. Its set is replaced, never changed in place.
type owner struct {
	metav1.ManagedFieldsEntry
	fields *fieldpath.Set
}

type owners []owner

func ownersOf(obj client.Object) (owners, error) {
	entries := obj.GetManagedFields()
	all := make(owners, len(entries))
	for i, entry := range entries {
		all[i] = owner{entry, &fieldpath.Set{}}
		if entry.FieldsV1 == nil {
			continue
		}
		raw, err := entry.FieldsV1.MarshalJSON()
		if err := errors.Join(err, all[i].fields.FromJSON(bytes.NewReader(raw))); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (o owner) isApplier(manager, subresource string) bool {
	return o.Manager == manager && o.Subresource == subresource && o.Operation == metav1.ManagedFieldsOperationApply
}

// isSame reports whether the server takes two entries for one. It tells updates apart by API version.
func (o owner) isSame(other owner) bool {
	return o.Manager == other.Manager && o.Subresource == other.Subresource && o.Operation == other.Operation &&
		(o.Operation == metav1.ManagedFieldsOperationApply || o.APIVersion == other.APIVersion)
}

// applied returns the fields that a manager has applied.
func (all owners) applied(manager, subresource string) *fieldpath.Set {
	fields := &fieldpath.Set{}
	for _, o := range all {
		if o.isApplier(manager, subresource) {
			fields = fields.Union(o.fields)
		}
	}
	return fields
}

// entries merges those that have come to be the same, since the server would keep only the last.
func (all owners) entries() ([]metav1.ManagedFieldsEntry, error) {
	var merged owners
	for _, o := range all {
		if i := slices.IndexFunc(merged, o.isSame); i >= 0 {
			merged[i].fields = merged[i].fields.Union(o.fields)
		} else if !o.fields.Empty() {
			merged = append(merged, o)
		}
	}
	entries := make([]metav1.ManagedFieldsEntry, len(merged))
	for i, o := range merged {
		entries[i] = o.ManagedFieldsEntry
		entries[i].FieldsV1 = &metav1.FieldsV1{}
		raw, err := o.fields.ToJSON()
		if err := errors.Join(err, entries[i].FieldsV1.UnmarshalJSON(raw)); err != nil {
			return nil, err
		}
	}
	return entries, nil
}
