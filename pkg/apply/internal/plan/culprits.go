package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// maxSuspects bounds the dry runs for one invalid object.
const maxSuspects = 64

// Culprits returns the fewest fields of other managers without which an invalid object is valid, if there are such.
// isValid tries a patch as a dry run, since the rules by which fields exclude each other are in no schema.
func Culprits(in Input, isValid func(Patch) bool) []fieldpath.Path {
	desired, err := prepare(in, nil)
	if err != nil {
		return nil
	}
	d, err := newDraft(in, desired)
	if err != nil {
		return nil
	}
	merged, culprits := d.merge(d.before)
	isValidWithout := func(paths []fieldpath.Path) bool {
		return isValid(Patch{From: d.live, To: content.Without(merged, paths...)})
	}
	if len(culprits) == 0 || len(culprits) > maxSuspects || !isValidWithout(culprits) {
		return nil
	}
	queue := slices.Clone(culprits)
	for i := 0; i < len(queue) && i < maxSuspects; i++ {
		rest := slices.DeleteFunc(slices.Clone(culprits), queue[i].Equals)
		var members []fieldpath.Path
		for _, name := range slices.Sorted(maps.Keys(content.AsMap(content.At(d.live, queue[i])))) {
			members = append(members, append(queue[i].Copy(), fieldpath.PathElement{FieldName: &name}))
		}
		if isValidWithout(rest) {
			culprits = rest
		} else if len(members) > 1 && isValidWithout(slices.Concat(rest, members)) { // some of which may be innocent
			culprits, queue = append(rest, members...), append(queue, members...)
		}
	}
	return culprits
}

// checkCulprits lets the apply remove the culprits only if each took the place of a field of ours:
// the desired state is the one last applied, and one of the culprit's siblings in it is gone.
// Otherwise it is our change that does not fit, and their field stays.
func (d *draft) checkCulprits() error {
	var blamed []string
	for _, path := range d.Culprits {
		parent := path[:len(path)-1]
		for content.At(d.desired.Object, parent) == nil {
			parent = parent[:len(parent)-1]
		}
		isSwap := false
		for name, member := range content.AsMap(content.At(d.desired.Object, parent)) {
			isSwap = isSwap || !content.IsZero(member) && content.Field(content.At(d.live, parent), name) == nil
		}
		if managers := d.before.OtherManagers(d.us, path); managers != nil && (!isSwap || !d.hasFingerprint()) {
			blamed = append(blamed, fmt.Sprintf("%s, which %q set", path, managers[0]))
		}
	}
	if blamed == nil {
		return nil
	}
	return fmt.Errorf("is invalid beside %s: %w", strings.Join(blamed, ", and "), d.Rejection)
}
