package apply

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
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

// plan gathers changes of ownership that must come before an apply, so that one patch makes them all.
// They change no value: an apply cut short after them is simply made on the next reconcile.
type plan struct {
	req         *request
	manager     string
	owners      owners
	changed     bool
	claimed     *fieldpath.Set // fields of others that the apply is to remove
	annotations map[string]string
}

func (w *Writer) newPlan(req *request, current owners) *plan {
	return &plan{req: req, manager: w.owner, owners: slices.Clone(current), claimed: &fieldpath.Set{}}
}

// give adds fields to what a manager has applied.
func (p *plan) give(manager, apiVersion string, fields *fieldpath.Set) {
	now := metav1.Now()
	entry := owner{fields: fields, ManagedFieldsEntry: metav1.ManagedFieldsEntry{
		Manager:     manager,
		Operation:   metav1.ManagedFieldsOperationApply,
		APIVersion:  apiVersion,
		Time:        &now,
		FieldsType:  "FieldsV1",
		Subresource: p.req.subresource,
	}}
	if i := slices.IndexFunc(p.owners, entry.isSame); i >= 0 {
		p.owners[i].fields = p.owners[i].fields.Union(fields)
	} else {
		p.owners = append(p.owners, entry)
	}
	p.changed = true
}

// transfer gives a manager the field at path, and all in it, for itself alone.
func (p *plan) transfer(manager string, path fieldpath.Path) {
	root := fieldpath.NewSet(path)
	taken := root
	for i, o := range p.owners {
		p.owners[i].fields = o.fields.RecursiveDifference(root)
		taken = taken.Union(o.fields.Difference(p.owners[i].fields))
	}
	p.give(manager, p.req.gvk.GroupVersion().String(), taken)
}

// holders returns the other managers that own the field at path, or anything in it.
func (p *plan) holders(path fieldpath.Path) []string {
	var managers []string
	for _, o := range p.owners {
		if !o.isApplier(p.manager, "") && !o.fields.RecursiveDifference(fieldpath.NewSet(path)).Equals(o.fields) {
			managers = append(managers, o.Manager)
		}
	}
	return managers
}

// commit carries out a plan that changes anything.
func (w *Writer) commit(ctx context.Context, p *plan) error {
	if !p.changed {
		return nil
	}
	if p.req.dryRun() {
		return errNeedsMigration
	}
	if err := w.checkVersions(ctx, p); err != nil {
		return err
	}
	return w.rewrite(ctx, p)
}

func (w *Writer) rewrite(ctx context.Context, p *plan) error {
	reply, err := w.patchOwners(ctx, p.req, p.owners, p.annotations)
	if err != nil {
		return err
	}
	if p.req.lockedVersion == p.req.version() {
		p.req.lockedVersion = reply.GetResourceVersion()
	}
	return w.accept(p.req, reply)
}

// patchOwners replaces managedFields, unless the object has changed since they were read.
func (w *Writer) patchOwners(
	ctx context.Context, req *request, all owners, annotations map[string]string, opts ...client.PatchOption,
) (*unstructured.Unstructured, error) {
	entries, err := all.entries()
	if err != nil {
		return nil, err
	}
	patch, err := json.Marshal(map[string]metav1.ObjectMeta{
		"metadata": {ResourceVersion: req.version(), ManagedFields: entries, Annotations: annotations},
	})
	if err != nil {
		return nil, err
	}
	obj := req.blank()
	return obj, w.patch(ctx, obj, client.RawPatch(types.MergePatchType, patch), opts...)
}

func (w *Writer) patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	err := w.client.Patch(ctx, obj, patch, append(opts, client.FieldOwner(w.owner))...)
	if apierrors.IsNotFound(err) {
		return errChanged
	}
	return err
}

// blank returns the object with nothing but its identity.
func (t target) blank() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(t.gvk)
	obj.SetNamespace(t.Namespace)
	obj.SetName(t.Name)
	return obj
}
