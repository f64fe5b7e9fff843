package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// updateParent returns the plan that changes the parent's metadata, which is then made again.
func updateParent(in Input, change SetMetadata) Plan {
	if in.ParentDenied != nil {
		return refuse(Failed, fmt.Errorf("needs a note on the parent: %w", in.ParentDenied))
	}
	return Plan{Parent: &change}
}

// annotate sets one annotation, or removes it if the value is empty.
func annotate(key, value string) SetMetadata {
	return SetMetadata{Annotations: map[string]string{key: value}}
}

// track lists an object on the parent before it is written, if it can have no owner reference.
func track(in Input) (p Plan, isTracked bool) {
	if in.Policy.Mode == ownership.ByReference {
		return p, true
	}
	item := ownership.Item{
		APIVersion: in.Desired.GetAPIVersion(), Kind: in.Desired.GetKind(), Name: in.Desired.GetName(),
		FieldsOnly: in.Policy.Mode == ownership.FieldsOnly,
	}
	if in.Kind.IsNamespaced {
		item.Namespace = in.Desired.GetNamespace()
	}
	items := in.Policy.Inventory()
	if slices.Contains(items, item) && slices.Contains(in.Policy.Parent.GetFinalizers(), in.Policy.Finalizer()) {
		return p, true
	}
	return updateParent(in, SetInventory(in.Policy, append(slices.DeleteFunc(items, item.IsSameObject), item))), false
}

// SetInventory returns the change that gives the parent these items, and a finalizer if there are any.
func SetInventory(policy ownership.Policy, items []ownership.Item) SetMetadata {
	finalizers := slices.DeleteFunc(slices.Clone(policy.Parent.GetFinalizers()), func(name string) bool { return name == policy.Finalizer() })
	var text []byte
	if len(items) > 0 {
		text, _ = json.Marshal(items) // which cannot fail for strings
		finalizers = append(finalizers, policy.Finalizer())
	}
	change := annotate(policy.InventoryAnnotation(), string(text))
	change.Finalizers = &finalizers
	return change
}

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
