package plan

import (
	"maps"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// draft is a plan in the making, for an object that exists.
// It gathers the changes of ownership that must come before an apply, so that one patch makes them all.
type draft struct {
	Input
	us            managedfields.Applier
	desired       *unstructured.Unstructured // as it is sent
	live          content.Map
	before, after managedfields.Entries
	annotations   map[string]string
	claimed       []managedfields.Loss
}

// mayBeStripped reports whether a cache may have taken the live object's managedFields.
func (in Input) mayBeStripped() bool { return !in.IsUncached && len(in.Live.GetManagedFields()) == 0 }

func newDraft(in Input, desired *unstructured.Unstructured) (*draft, error) {
	entries, err := managedfields.Decode(in.Live.GetManagedFields())
	if err != nil {
		return nil, err
	}
	live, err := content.Of(in.Live)
	return &draft{Input: in, us: in.Applier(), desired: desired, live: live, before: entries, after: entries}, err
}

// apply returns the step that writes the desired state to this very object, at a resourceVersion if one is given.
func (d *draft) apply(resourceVersion string) Apply {
	body := d.desired.DeepCopy()
	body.SetResourceVersion(resourceVersion)
	if d.Subresource == "" {
		body.SetUID(d.Live.GetUID())
	}
	return Apply{Object: body, Subresource: d.Subresource, Force: d.Force}
}

// write ends the draft with the apply, and with what must come before it.
func (d *draft) write(resourceVersion string) Plan {
	if d.Contested != nil {
		return refuse(Contested, d.Contested)
	}
	apply := d.apply(resourceVersion)
	patch, isNeeded := d.emptyStructs()
	if !isNeeded {
		return d.finish(apply)
	}
	p := d.finish(patch, apply)
	if p.Question != NoQuestion || d.IsAccepted {
		return p
	}
	// The patch changes values, so it is made only if the apply can follow.
	apply.Force = apply.Force || !d.after.Equal(d.before)
	merged, _ := d.merge(d.after)
	return Plan{Question: AskAccepted, Steps: []Step{apply, Patch{From: d.live, To: merged}}}
}

// merge predicts the object after the apply, with its metadata as it is, and returns others' fields in it.
func (d *draft) merge(owners managedfields.Entries) (merged content.Map, foreign []fieldpath.Path) {
	desired := maps.Clone(d.live)
	for name := range d.live {
		if name != "metadata" && (name == "status") == (d.Subresource != "") {
			delete(desired, name)
		}
	}
	for name, value := range d.desired.Object {
		if name != "metadata" {
			desired[name] = value
		}
	}
	return owners.Merge(d.us, desired, d.live)
}

// emptyStructs returns the patch that removes our members from the structs that are to stay empty.
// If the apply removed them, the server would leave null in the struct's place, which a CRD refuses.
func (d *draft) emptyStructs() (patch Patch, isNeeded bool) {
	if d.Kind.IsBuiltin {
		return patch, false
	}
	var members []fieldpath.Path
	own, others := d.after.Split(d.us)
	own.Iterate(func(path fieldpath.Path) {
		for depth := 1; depth < len(path) && *path[0].FieldName != "metadata"; depth++ {
			stated, name := content.At(d.desired.Object, path[:depth]), path[depth].FieldName
			if !content.IsZero(stated) || name == nil {
				continue
			}
			stays, theirs := stated != nil || others.Has(path[:depth]), managedfields.Within(others, path[:depth])
			if stays && content.At(d.live, path[:depth+1]) != nil && theirs.Difference(fieldpath.NewSet(path[:depth])).Empty() {
				members = append(members, path[:depth+1].Copy())
			}
		}
	})
	if members == nil {
		return patch, false
	}
	return Patch{From: d.live, To: content.Without(d.live, members...)}, true
}

// finish puts the changes of ownership before the steps.
//
// If managedFields name an API version to which the server cannot convert the object, an apply fails, and any
// other write succeeds at the price of all managedFields. So that is ruled out before the first patch.
func (d *draft) finish(steps ...Step) Plan {
	d.repairVersions()
	if !d.after.Equal(d.before) {
		steps = append([]Step{RewriteManagedFields{d.after, d.annotations}}, steps...)
	}
	if _, startsWithApply := steps[0].(Apply); !startsWithApply && !d.VersionsChecked &&
		d.before.OtherVersions(d.us.APIVersion) != nil {
		trial := d.apply(d.Live.GetResourceVersion())
		trial.Force = true
		return Plan{Question: AskVersions, Steps: []Step{trial}}
	}
	return Plan{Steps: steps, Owners: d.after, Claimed: d.claimed}
}

// repairVersions leaves alone the entries that the server can convert: they may name fields that were renamed.
func (d *draft) repairVersions() {
	d.after = d.after.Relabel(d.Unconvertible, d.us.APIVersion)
	if !d.ConversionLosesMetadata {
		return
	}
	// To prune, the server takes out what we applied at the old version, and has the rest converted.
	// If that was all of the metadata, it refuses the webhook's reply. The apply owns it again.
	d.after = d.after.Release(func(entry managedfields.Entry) *fieldpath.Set {
		if !d.us.Wrote(entry.ManagedFieldsEntry) {
			return nil
		}
		return managedfields.Within(entry.Fields, fieldpath.MakePathOrDie("metadata"))
	})
}
