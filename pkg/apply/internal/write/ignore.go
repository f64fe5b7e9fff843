package write

import (
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// An ignored field is sent when the child is made, and is left out after that. An apply removes a field that loses its last owner,
// so a patch of managedFields gives it up first. It then has no owner, and another tool can apply it with no conflict.

// findIgnored resolves the ignored fields. former is the content of the live object, or of the one that this replaces.
func (d *draft) findIgnored(former content.Map) error {
	if d.req.Mode == ownership.Itself {
		return nil
	}
	annotated := []metav1.Object{d.Desired}
	if d.Live != nil {
		annotated = append(annotated, d.Live)
	}
	pointers, err := ownership.IgnoredFields(d.req.Ignored, annotated...)
	if i := slices.IndexFunc(pointers, func(p content.Pointer) bool { return typed.LacksField(d.GVK, p) }); i >= 0 {
		err = fmt.Errorf("a %s has no field /%s", d.GVK.Kind, strings.Join(pointers[i], "/"))
	}
	if err != nil { // In doubt nothing is written, since any field may have been meant.
		return failure.Errorf(failure.Invalid, "cannot ignore a field, as %s or apply.Ignore asks: %w", ownership.IgnoreAnnotation, err)
	}
	d.ignored = nil
	for _, pointer := range pointers {
		if path := pointer.Resolve(d.Desired.Object, former); path != nil {
			d.ignored = append(d.ignored, path)
		}
	}
	// The removal of an item moves those behind it, so the last comes first.
	slices.SortFunc(d.ignored, func(a, b fieldpath.Path) int { return b.Compare(a) })
	d.ignored = slices.CompactFunc(d.ignored, fieldpath.Path.Equals)
	return nil
}

func (d *draft) isIgnored(path fieldpath.Path) bool {
	return slices.ContainsFunc(d.ignored, func(ignored fieldpath.Path) bool {
		return len(ignored) <= len(path) && ignored.Equals(path[:len(ignored)])
	})
}

// Ignores reports whether a field is left to someone else.
func (p Plan) Ignores(path fieldpath.Path) bool {
	return p.draft != nil && p.draft.Live != nil && p.draft.isIgnored(path)
}

// leaveOutIgnored comes after the fingerprint, so that to ignore a field, or to stop that, is a repair and waits for no upgrade.
func (d *draft) leaveOutIgnored() error {
	if err := d.findIgnored(d.Stored); err != nil || d.Live == nil {
		return err
	}
	var toDrop, atomics []fieldpath.Path
	for _, path := range d.ignored {
		atomic := d.StoredOwners.AtomicAround(d.Stored, path)
		switch {
		case atomic != nil && content.At(d.Desired.Object, atomic) != nil:
			atomics = append(atomics, atomic)
			d.sendAsStored(path)
		case d.wouldGoWithItsStruct(path):
			d.sendAsStored(path)
		default:
			toDrop = append(toDrop, path)
		}
	}
	// A value that is owned whole stays with whoever changed its ignored part, for as long as the rest is as we want it.
	for _, atomic := range atomics {
		if !d.StoredOwners.Owns(d.Us(), atomic) && isStoredAs(content.At(d.Stored, atomic), content.At(d.Desired.Object, atomic)) && d.hasFingerprint() {
			toDrop = append(toDrop, atomic)
		}
	}
	if toDrop != nil {
		d.Desired.Object = withoutEmpty(content.Without(d.Desired.Object, toDrop...), toDrop)
	}
	return nil
}

// isStoredAs allows for defaults in a list. In a map, such as a selector, an added key is someone's change.
func isStoredAs(stored, desired content.Value) bool {
	if content.AsMap(desired) != nil {
		return content.Equal(stored, desired)
	}
	return content.Contains(stored, desired)
}

// wouldGoWithItsStruct reports whether this apply removes our last other field from the struct that an ignored one is in.
// The server would then remove the struct, with all in it that has no owner.
func (d *draft) wouldGoWithItsStruct(path fieldpath.Path) bool {
	if d.hasFingerprint() || content.At(d.Desired.Object, path) == nil {
		return false
	}
	return content.IsZero(content.At(content.Without(d.Desired.Object, d.ignored...), path[:len(path)-1]))
}

// sendAsStored is for an ignored field that cannot be left out of this apply.
func (d *draft) sendAsStored(path fieldpath.Path) {
	if content.At(d.Stored, path) == nil {
		d.Desired.Object = content.Without(d.Desired.Object, path)
	} else {
		content.Copy(d.Desired.Object, d.Stored, path)
	}
	d.Lock() // The other tool may change it meanwhile.
	d.markIgnored(path)
}

// markIgnored is for an apply that sends the other tool's value, which we then own under our usual fingerprint.
// Only this mark shows a later reconcile that it has to take the field back.
func (d *draft) markIgnored(path fieldpath.Path) {
	key := d.Policy.IgnoredAnnotation()
	hash := ownership.Digest([]byte(d.Desired.GetAnnotations()[key] + path.String()))
	d.Desired.SetAnnotations(labels.Merge(d.Desired.GetAnnotations(), labels.Set{key: hash}))
}

// withoutEmpty removes the maps and lists that some removed fields have left empty. To own one would mean nothing.
func withoutEmpty(obj content.Map, removed []fieldpath.Path) content.Map {
	for _, path := range removed {
		for outer := path[:len(path)-1]; len(outer) > 0 && content.IsZero(content.At(obj, outer)); outer = outer[:len(outer)-1] {
			obj = content.Without(obj, outer)
		}
	}
	return obj
}

// releaseIgnored gives up the ignored fields that the desired state lacks, so that the apply does not remove them.
func (d *draft) releaseIgnored() {
	if d.ignored == nil {
		return
	}
	rest := withoutEmpty(content.Without(d.Stored, d.ignored...), d.ignored)
	d.Owners = d.Owners.Release(func(entry managedfields.Entry) *fieldpath.Set {
		if !d.Us().Wrote(entry.ManagedFieldsEntry) {
			return nil
		}
		return managedfields.Filter(entry.Fields, func(path fieldpath.Path) bool {
			return content.At(d.Stored, path) != nil && content.At(rest, path) == nil && content.At(d.Desired.Object, path) == nil
		})
	})
}

// addIgnored copies the ignored fields from one object to another.
func (d *draft) addIgnored(to, from content.Map) {
	for _, path := range d.ignored {
		content.Copy(to, from, path)
	}
}
