package apply

import (
	"context"
	"encoding/json"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// plan gathers changes of ownership that must come before an apply, so that one patch makes them all.
// They change no value: an apply cut short after them is simply made on the next reconcile.
type plan struct {
	req         *request
	manager     string
	before      owners // as they are on the server
	owners      owners // as they are to be
	changed     bool
	claimed     *fieldpath.Set // fields of others that the apply is to remove
	annotations map[string]string
}

// newPlan starts from the live object's owners, which a cache may have stripped.
func (w *Writer) newPlan(ctx context.Context, req *request) (p *plan, err error) {
	if req.live, err = w.withManagedFields(ctx, req.target, req.live); err != nil {
		return nil, err
	}
	before, err := ownersOf(req.live)
	return &plan{req: req, manager: w.owner, before: before, owners: slices.Clone(before), claimed: &fieldpath.Set{}}, err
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

// carryOut makes the plan's changes, if it has any, and then the apply.
func (w *Writer) carryOut(ctx context.Context, p *plan) (Action, error) {
	if p.changed {
		if p.req.dryRun() {
			return "", errNeedsMigration
		}
		if err := w.commit(ctx, p); err != nil {
			return "", err
		}
	}
	action, err := w.send(ctx, p.req)
	if err == nil && !p.req.dryRun() {
		w.reportFight(ctx, p)
	}
	return action, err
}

// commit makes the plan's changes, and those that it takes for any patch to keep managedFields.
func (w *Writer) commit(ctx context.Context, p *plan) error {
	if err := w.checkVersions(ctx, p); err != nil || !p.changed {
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
