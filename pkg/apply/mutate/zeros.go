package mutate

import (
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// A Go type shows a zero where the server has no field, such as {} for a struct that is no pointer. An Update of a custom kind stores
// that zero, and the CRD then fills in the defaults within it. To do the same, a Mutator takes such a zero for a change.

// dropUnstored removes the zeros that no manager owns from the content of a typed object. The server may not have them.
func dropUnstored(obj content.Map, entries managedfields.Entries) {
	if len(entries) == 0 {
		return
	}
	_, owned := entries.Split(managedfields.Applier{})
	for name := range obj {
		if name != "apiVersion" && name != "kind" && name != "metadata" && name != "status" {
			dropUnownedMember(obj, name, owned, true)
		}
	}
}

// dropUnownedMember does not look into a value that is owned whole, unless it is at the top, where an empty spec looks the same.
func dropUnownedMember(obj content.Map, name string, owned *fieldpath.Set, isTop bool) {
	element := fieldpath.PathElement{FieldName: &name}
	isOwned, below := managedfields.Mentions(owned, element), owned.WithPrefix(element)
	if isOwned && below.Empty() && !isTop {
		return
	}
	dropUnownedMembers(content.AsMap(obj[name]), below)
	for _, key := range managedfields.ElementsOf(below) {
		if items := content.AsList(obj[name]); content.Index(items, key) >= 0 {
			dropUnownedMembers(content.AsMap(items[content.Index(items, key)]), below.WithPrefix(key))
		}
	}
	if !isOwned && content.IsZero(obj[name]) {
		delete(obj, name)
	}
}

func dropUnownedMembers(obj content.Map, owned *fieldpath.Set) {
	for name := range obj {
		dropUnownedMember(obj, name, owned, false)
	}
}
