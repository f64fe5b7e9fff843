package plan

import (
	"fmt"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Suspects returns the other managers' fields that an apply leaves in place, any of which may be why it is invalid.
// The patch that it also returns, tried as a dry run, tells whether the object is valid without some of them.
func Suspects(in Input) (suspects []fieldpath.Path, without func([]fieldpath.Path) Step, err error) {
	desired, err := prepare(in, nil)
	if err != nil {
		return nil, nil, err
	}
	d, err := newDraft(in, desired)
	if err != nil {
		return nil, nil, err
	}
	desired.Object["metadata"], desired.Object[statusField] = d.live["metadata"], d.live[statusField]
	_, suspects = d.before.Merge(d.us, desired.Object, d.live, nil)
	return suspects, func(excluded []fieldpath.Path) Step {
		merged, _ := d.before.Merge(d.us, desired.Object, d.live, excluded)
		return Patch{From: d.live, To: merged}
	}, nil
}

// checkCulprits lets the apply remove the culprits only if each took the place of a field of ours:
// the desired state is the one last applied, and one of the culprit's siblings in it is gone.
// Otherwise it is our change that does not fit, and their field stays.
func (d *draft) checkCulprits() error {
	var blamed []string
	for _, path := range d.Culprits {
		parent := path[:len(path)-1]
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
