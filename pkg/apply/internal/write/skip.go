package write

import (
	"maps"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// isUpToDate reports whether an apply would change nothing: the desired state is the one last applied,
// and we still own all of it. Whoever changes or removes a field takes it from its owner, so no values
// need to be compared, and those that the server defaults or rewrites cause no write.
func (d *draft) isUpToDate() bool {
	desired := d.Desired.Object
	own, _ := d.StoredOwners.Split(d.Us())
	if content.IsZero(desired["spec"]) && managedfields.Within(own, fieldpath.MakePathOrDie("spec")).Empty() { // The first release did not send it.
		desired = maps.Clone(desired)
		delete(desired, "spec")
	}
	if !d.isRepair() || d.lacksProtection || !d.StoredOwners.OwnsExactly(d.Us(), desired, d.Stored) {
		return false
	}
	if !own.Has(annotationPath(d.Policy.FingerprintAnnotation())) { // It was given up for an apply that never came.
		return false
	}
	key := d.Policy.IgnoredAnnotation()
	if stated := d.Desired.GetAnnotations()[key]; stated != "" && stated != d.Live.GetAnnotations()[key] {
		return false
	}

	// A server that fails to convert an entry may keep them all as they were, whoever writes.
	isTrusted := d.StoredOwners.OtherVersions(d.Us().APIVersion) == nil
	isEqual := true
	d.dropped = &fieldpath.Set{}
	own.Leaves().Iterate(func(path fieldpath.Path) {
		stated, stored := content.At(desired, path), content.At(d.Stored, path)
		isEqual = isEqual && (isTrusted || content.Contains(stored, stated))
		if stored == nil && !content.IsZero(stated) { // It may be behind a feature gate, which may be turned on.
			d.dropped.Insert(path.Copy())
		}
	})
	return isEqual && (d.dropped.Empty() || !d.req.Last.IsExpired)
}

// isRepair reports whether the desired state is the one last applied, secret values included.
func (d *draft) isRepair() bool {
	for key, value := range content.AsMap(d.Desired.Object[d.kind.SecretField]) {
		if !content.Equal(value, content.Field(d.Stored, d.kind.SecretField, key)) {
			return false
		}
	}
	return d.hasFingerprint() && !d.dropsInterimField()
}
