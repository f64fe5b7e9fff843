package write

import (
	"cmp"
	"context"
	"maps"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/change"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// dataField holds the keys of a Secret or ConfigMap.
const dataField = "data"

var labelPath = fieldpath.MakePathOrDie("metadata", "labels", ownership.ParentLabel)

// reclaim takes our fields from a manager that has come to own the whole object: the tool that restored it
// from a backup, whoever made one that we adopt, or the server's stand-in for lost managedFields.
// Otherwise what we drop later would stay.
//
// That manager also has the fields that were other people's, so it keeps all that is not shown to be ours.
func (d *draft) reclaim(ctx context.Context) error {
	own, others := d.StoredOwners.Split(d.Us())
	madeFor := ownership.MadeFor(d.Live)
	isCopy := madeFor != d.Policy.Parent.GetUID() || !own.Has(d.Fingerprint)
	var copiers []string
	for _, entry := range d.StoredOwners {
		hasMarks := entry.Fields.Has(d.Fingerprint) && entry.Fields.Has(labelPath)
		if (entry.Manager == managedfields.BeforeFirstApply || isCopy && hasMarks || d.isOffered()) && !d.Us().Wrote(entry.ManagedFieldsEntry) {
			copiers = append(copiers, entry.Manager)
		}
	}
	ofCopiers := func(keep func(fieldpath.Path) bool) managedfields.Selector {
		return func(entry managedfields.Entry) *fieldpath.Set {
			if !slices.Contains(copiers, entry.Manager) || entry.Subresource != "" || d.Us().Wrote(entry.ManagedFieldsEntry) {
				return nil
			}
			return managedfields.Filter(entry.Fields, keep)
		}
	}
	// Under MigrateFrom, the keys of an object that is older than both us and its managedFields are the old operator's.
	isOlderThanUs := !slices.ContainsFunc(d.StoredOwners, func(entry managedfields.Entry) bool {
		return slices.Contains(copiers, entry.Manager) && entry.Fields.Has(labelPath)
	})
	allDataIsOurs := isOlderThanUs && d.Policy.MigrateFrom != nil && slices.Equal(copiers, []string{managedfields.BeforeFirstApply}) ||
		copiers != nil && d.hadAllData()
	edited := d.editedInCopy(others)
	d.Owners = d.Owners.Move(d.Us(), ofCopiers(func(path fieldpath.Path) bool {
		return content.At(d.Desired.Object, path) != nil && !edited.Has(path) || own.Has(path) || allDataIsOurs && *path[0].FieldName == dataField
	}))

	if !d.isOffered() {
		d.Owners = d.Owners.Move(d.Us(), ofCopiers(d.isExcluded))
	}

	if err := d.releaseDefaults(ctx, ofCopiers(d.mayBeDefault)); err != nil {
		return err
	}

	// Without our label, what is left of the stand-in would look older than we are.
	if !isOlderThanUs {
		d.Owners = d.Owners.Move(d.Handover(), func(entry managedfields.Entry) *fieldpath.Set {
			return managedfields.Filter(entry.Fields, func(fieldpath.Path) bool { return entry.Manager == managedfields.BeforeFirstApply })
		})
	}
	if controller := metav1.GetControllerOfNoCopy(d.Live); controller != nil && controller.UID != d.Policy.Parent.GetUID() {
		d.Owners = d.Owners.Transfer(d.Us(), fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", string(controller.UID))))
	}
	return nil
}

// isExcluded reports whether a field is in one that the desired state has an alternative to, as a probe of another sort.
// In a restored child that was most likely ours too, and no apply can succeed beside it.
func (d *draft) isExcluded(path fieldpath.Path) bool {
	outer := ""
	for i, element := range path {
		if element.FieldName == nil {
			continue
		}
		stated := content.AsMap(content.At(d.Desired.Object, path[:i]))
		if typed.IsAlternative(outer, *element.FieldName) && stated[*element.FieldName] == nil {
			return slices.ContainsFunc(slices.Collect(maps.Keys(stated)), func(name string) bool { return typed.IsAlternative(outer, name) })
		}
		outer = *element.FieldName
	}
	return false
}

// editedInCopy returns the stated fields that have other values, in an object with today's fingerprint.
// Only the apply may take those, so that someone's edit is reported, or is a conflict.
func (d *draft) editedInCopy(others *fieldpath.Set) *fieldpath.Set {
	if !d.hasFingerprint() {
		return &fieldpath.Set{}
	}
	return managedfields.Filter(others.Leaves(), func(path fieldpath.Path) bool {
		stated := content.At(d.Desired.Object, path)
		return stated != nil && !content.Contains(content.At(d.Stored, path), stated)
	})
}

// releaseDefaults takes the owner from those candidates that the server would put back if they were removed.
// A default has no owner, and goes with its struct. An owned default would keep half of a removed probe forever.
func (d *draft) releaseDefaults(ctx context.Context, candidates managedfields.Selector) error {
	var paths []fieldpath.Path
	for _, entry := range d.Owners {
		if fields := candidates(entry); fields != nil {
			fields.Iterate(func(path fieldpath.Path) { paths = append(paths, path.Copy()) })
		}
	}
	if paths == nil {
		return nil
	}
	defaulted, err := d.Server.Try(ctx, d.Object, server.Patch{From: d.Stored, To: content.Without(d.Stored, paths...)})
	if _, isRefusal := failure.As[*apierrors.StatusError](err); isRefusal && failure.ReasonOf(err) != failure.Stale {
		return nil
	} else if err != nil {
		return err
	}
	d.Owners = d.Owners.Release(func(entry managedfields.Entry) *fieldpath.Set {
		return managedfields.Filter(cmp.Or(candidates(entry), &fieldpath.Set{}), func(path fieldpath.Path) bool {
			return content.At(defaulted.Object, path) == content.At(d.Stored, path)
		})
	})
	return nil
}

// mayBeDefault reports whether a field is a scalar in a struct that we state, and may come to drop.
func (d *draft) mayBeDefault(path fieldpath.Path) bool {
	value := content.At(d.Stored, path)
	return len(path) > 2 && *path[0].FieldName == "spec" && value != nil && content.AsMap(value) == nil && content.AsList(value) == nil &&
		content.AsMap(content.At(d.Desired.Object, path[:len(path)-1])) != nil
}

// hadAllData reports whether the stored fingerprint is that of today's desired state with the live object's data.
// Then each key of a ConfigMap or Secret was ours, also one that was dropped since the backup.
func (d *draft) hadAllData() bool {
	former := d.Policy
	former.Parent = d.Policy.Parent.DeepCopyObject().(client.Object)
	former.Parent.SetUID(ownership.MadeFor(d.Live))
	desired := change.Clean(d.Stated)
	desired.Object[dataField] = d.Stored[dataField]
	delete(desired.Object, "stringData")
	return d.normalize(desired, former) == nil && d.fingerprint(desired) == d.Live.GetAnnotations()[d.Policy.FingerprintAnnotation()]
}
