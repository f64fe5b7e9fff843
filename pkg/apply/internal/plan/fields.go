package plan

import (
	"errors"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// Fields plans the apply of some fields to an object that is someone else's.
func Fields(in Input) (Plan, error) {
	desired, err := prepare(in, nil)
	switch {
	case err != nil:
		return refuse(Invalid, err), nil
	case in.Live == nil:
		return refuse(Waiting, errors.New("does not exist, and is not the operator's to make")), nil
	}
	if p, isTracked := track(in); !isTracked {
		return p, nil
	}
	d, err := newDraft(in, desired)
	if err != nil {
		return Plan{}, err
	}
	if p, isSkipped := d.skip(); isSkipped {
		return p, nil
	} else if err := d.checkChange(); err != nil {
		return refuse(Waiting, err), nil
	}
	return d.update(in.Desired.GetResourceVersion()), nil
}

// Withdraw plans the removal of the fields that Fields applied.
func Withdraw(in Input) (Plan, error) {
	d, err := newDraft(in, in.Desired)
	if err != nil {
		return Plan{}, err
	}
	if own, _ := d.before.Split(d.us); own.Empty() {
		return Plan{}, nil
	} else if in.Rejection == nil {
		return d.update(""), nil
	}
	// The object cannot do without one of them, as a claim cannot without its size. So the values stay.
	d.after = d.after.Move(d.handover(), func(entry managedfields.Entry) *fieldpath.Set {
		if !d.us.Wrote(entry.ManagedFieldsEntry) {
			return nil
		}
		return entry.Fields.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata")))
	})
	if d.after.Equal(d.before) {
		return refuse(Invalid, in.Rejection), nil
	}
	return d.write(""), nil
}
