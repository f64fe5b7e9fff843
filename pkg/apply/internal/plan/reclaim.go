package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// reclaim takes our fields from a manager that has come to own the whole object: the tool that restored it
// from a backup, or the server's stand-in for lost managedFields. Otherwise what we drop later would stay.
//
// That manager also has the fields that were other people's, so it keeps all that is not shown to be ours.
func (d *draft) reclaim() {
	own, _ := d.before.Split(d.us)
	fingerprint := annotationPath(d.Policy.FingerprintAnnotation())
	madeFor := ownership.MadeFor(d.Live)
	isCopy := madeFor != d.Policy.Parent.GetUID() || !own.Has(fingerprint)
	var copiers []string
	for _, entry := range d.before {
		hasMarks := entry.Fields.Has(fingerprint) && entry.Fields.Has(labelPath)
		if entry.Manager == beforeFirstApply || isCopy && hasMarks && !d.us.Wrote(entry.ManagedFieldsEntry) {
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
	allDataIsOurs := copiers != nil && d.hadAllData()
	d.after = d.after.Move(d.us, ofCopiers(func(path fieldpath.Path) bool {
		return content.At(d.desired.Object, path) != nil || own.Has(path) || allDataIsOurs && *path[0].FieldName == dataField
	})).Release(ofCopiers(d.mayBeDefault))

	// Without our label, what is left of that stand-in would look older than we are, and be migrated.
	if slices.ContainsFunc(d.before, func(e managedfields.Entry) bool { return e.Manager == beforeFirstApply && e.Fields.Has(labelPath) }) {
		d.after = d.after.Move(d.handover(), func(entry managedfields.Entry) *fieldpath.Set {
			return managedfields.Filter(entry.Fields, func(fieldpath.Path) bool { return entry.Manager == beforeFirstApply })
		})
	}

	if controller := metav1.GetControllerOfNoCopy(d.Live); controller != nil && controller.UID != d.Policy.Parent.GetUID() {
		d.after = d.after.Transfer(d.us, fieldpath.MakePathOrDie("metadata", "ownerReferences", fieldpath.KeyByFields("uid", string(controller.UID))))
	}
}

// mayBeDefault reports whether a field is a scalar in a struct of the spec that we state. Defaults have no owner,
// and go with their struct. One that had an owner would keep half a probe, or half a volume, for ever.
func (d *draft) mayBeDefault(path fieldpath.Path) bool {
	value, parent := content.At(d.live, path), path[:len(path)-1]
	if *path[0].FieldName != "spec" || content.AsMap(value) != nil || content.AsList(value) != nil ||
		content.AsMap(content.At(d.desired.Object, parent)) == nil {
		return false
	}
	return !slices.ContainsFunc(parent, func(element fieldpath.PathElement) bool { return ptr.Deref(element.FieldName, "") == "metadata" })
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
