package plan

import (
	"encoding/json"
	"fmt"
	"slices"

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
	if change.Finalizers = &finalizers; len(items) == 0 {
		change.Annotations[policy.OrphanCheckAnnotation()] = ""
	}
	return change
}

// SetOrphanCheck returns the change that names a child on the parent.
func SetOrphanCheck(policy ownership.Policy, child ownership.Item) SetMetadata {
	text, _ := json.Marshal(child) // which cannot fail for strings
	return annotate(policy.OrphanCheckAnnotation(), string(text))
}
