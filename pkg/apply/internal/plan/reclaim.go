package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// reclaim takes our fields from a manager that has come to own the whole object: the tool that restored it
// from a backup, whoever made one that we adopt, or the server's stand-in for lost managedFields.
// Otherwise what we drop later would stay.
//
// That manager also has the fields that were other people's, so it keeps all that is not shown to be ours.
// If it needs to know which are defaults, it returns the patch that shows it.
func (d *draft) reclaim() (trial Step) {
	own, others := d.before.Split(d.us)
	fingerprint := annotationPath(d.Policy.FingerprintAnnotation())
	madeFor := ownership.MadeFor(d.Live)
	isCopy := madeFor != d.Policy.Parent.GetUID() || !own.Has(fingerprint)
	var copiers []string
	for _, entry := range d.before {
		hasMarks := entry.Fields.Has(fingerprint) && entry.Fields.Has(labelPath)
		if (entry.Manager == beforeFirstApply || isCopy && hasMarks || d.isOffered()) && !d.us.Wrote(entry.ManagedFieldsEntry) {
			copiers = append(copiers, entry.Manager)
		}
	}
	ofCopiers := func(keep func(fieldpath.Path) bool) managedfields.Selector {
		return func(entry managedfields.Entry) *fieldpath.Set {
			if !slices.Contains(copiers, entry.Manager) || entry.Subresource != "" || d.us.Wrote(entry.ManagedFieldsEntry) {
				return nil
			}
			return managedfields.Filter(entry.Fields, keep)
		}
	}
	// Under MigrateFrom, the keys of an object that is older than both us and its managedFields are the old operator's.
	isOlderThanUs := !slices.ContainsFunc(d.before, func(entry managedfields.Entry) bool {
		return slices.Contains(copiers, entry.Manager) && entry.Fields.Has(labelPath)
	})
	allDataIsOurs := isOlderThanUs && d.Policy.MigrateFrom != nil && slices.Equal(copiers, []string{beforeFirstApply}) ||
		copiers != nil && d.hadAllData()
	edited := d.editedInCopy(others)
	d.after = d.after.Move(d.us, ofCopiers(func(path fieldpath.Path) bool {
		return content.At(d.desired.Object, path) != nil && !edited.Has(path) || own.Has(path) || allDataIsOurs && *path[0].FieldName == dataField
	}))

	// Defaults have no owner, and go with their struct. One that had an owner would keep half a probe for ever.
	var candidates []fieldpath.Path
	d.after = d.after.Release(ofCopiers(func(path fieldpath.Path) bool {
		if !d.mayBeDefault(path) {
			return false
		}
		candidates = append(candidates, path.Copy())
		return content.At(d.Defaulted, path) == content.At(d.live, path)
	}))
	if candidates != nil && d.Defaulted == nil {
		return Patch{From: d.live, To: content.Without(d.live, candidates...)}
	}

	// Without our label, what is left of the stand-in would look older than we are.
	if !isOlderThanUs {
		d.after = d.after.Move(d.handover(), func(entry managedfields.Entry) *fieldpath.Set {
			return managedfields.Filter(entry.Fields, func(fieldpath.Path) bool { return entry.Manager == beforeFirstApply })
		})
	}
	if controller := metav1.GetControllerOfNoCopy(d.Live); controller != nil && controller.UID != d.Policy.Parent.GetUID() {
		d.after = d.after.Transfer(d.us, fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", string(controller.UID))))
	}
	return nil
}

// editedInCopy returns the stated fields that have other values, in an object with today's fingerprint.
// Only the apply may take those: if it failed after we had come to own them, the next would be skipped.
func (d *draft) editedInCopy(others *fieldpath.Set) *fieldpath.Set {
	if !d.hasFingerprint() {
		return &fieldpath.Set{}
	}
	return managedfields.Filter(others.Leaves(), func(path fieldpath.Path) bool {
		stated := content.At(d.desired.Object, path)
		return stated != nil && !content.Contains(content.At(d.live, path), stated)
	})
}

// mayBeDefault reports whether a field is a scalar in a struct that we state, and may come to drop.
func (d *draft) mayBeDefault(path fieldpath.Path) bool {
	value := content.At(d.live, path)
	return len(path) > 2 && *path[0].FieldName == "spec" && value != nil && content.AsMap(value) == nil && content.AsList(value) == nil &&
		content.AsMap(content.At(d.desired.Object, path[:len(path)-1])) != nil
}

// hadAllData reports whether the stored fingerprint is that of today's desired state with the live object's data.
// Then each key of a ConfigMap or Secret was ours, also one that was dropped since the backup.
func (d *draft) hadAllData() bool {
	former := d.Input
	former.Policy.Parent = d.Policy.Parent.DeepCopyObject().(client.Object)
	former.Policy.Parent.SetUID(ownership.MadeFor(d.Live))
	former.Desired = d.Desired.DeepCopy()
	former.Desired.Object[dataField] = d.live[dataField]
	delete(former.Desired.Object, "stringData")
	desired, err := prepare(former, former.Policy.Mark)
	key := d.Policy.FingerprintAnnotation()
	return err == nil && desired.GetAnnotations()[key] == d.Live.GetAnnotations()[key]
}
