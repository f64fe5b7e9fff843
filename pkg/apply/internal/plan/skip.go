package plan

import (
	"maps"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// skip returns an empty plan if an apply would change nothing: the desired state is the one last applied,
// and we still own all of it. Whoever changes or removes a field takes it from its owner, so no values
// need to be compared, and those that the server defaults or rewrites cause no write.
func (d *draft) skip() (p Plan, isSkipped bool) {
	desired := d.desired.Object
	own, _ := d.before.Split(d.us)
	if content.IsZero(desired["spec"]) && managedfields.Within(own, fieldpath.MakePathOrDie("spec")).Empty() { // the first release did not send it
		desired = maps.Clone(desired)
		delete(desired, "spec")
	}
	if !d.hasFingerprint() || !secretValuesMatch(d.desired, d.live) || !d.before.OwnsExactly(d.us, desired, d.live) {
		return p, false
	}

	// A server that fails to convert an entry may keep them all as they were, whoever writes.
	isTrusted := d.before.OtherVersions(d.us.APIVersion) == nil
	isSkipped, p.Dropped = true, &fieldpath.Set{}
	own.Leaves().Iterate(func(path fieldpath.Path) {
		stated, stored := content.At(desired, path), content.At(d.live, path)
		isSkipped = isSkipped && (isTrusted || content.Contains(stored, stated))
		if stored == nil && !content.IsZero(stated) { // as behind a feature gate, which may be turned on
			p.Dropped.Insert(path.Copy())
		}
	})
	return p, isSkipped && (p.Dropped.Empty() || !d.Resend)
}

// hasFingerprint reports whether the desired state is the one last applied.
func (d *draft) hasFingerprint() bool {
	key := d.Policy.FingerprintAnnotation()
	return d.Live.GetAnnotations()[key] == d.desired.GetAnnotations()[key]
}
