package managedfields

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// OwnsExactly reports whether an applier owns all the desired fields of the live object, and no others.
func (entries Entries) OwnsExactly(applier Applier, desired, live content.Map) bool {
	// The server records no owner for an object's identity.
	desired = maps.Clone(desired)
	metadata := maps.Clone(content.AsMap(desired["metadata"]))
	delete(desired, "apiVersion")
	delete(desired, "kind")
	delete(metadata, "name")
	delete(metadata, "namespace")
	if desired["metadata"] = metadata; len(metadata) == 0 {
		delete(desired, "metadata")
	}

	own, others := entries.Split(applier)
	if own.Empty() {
		return len(desired) == 0
	}
	return matches(desired, live, own, others)
}

// matches walks a desired value beside the fields that the applier owns in it.
func matches(desired, live content.Value, own, others *fieldpath.Set) bool {
	if own.Empty() {
		// A value whose parts were all taken from us looks like one that is owned whole.
		return (content.IsZero(desired) || others.Empty()) && isPresent(desired, live)
	}
	elements := ElementsOf(own)
	if items, ok := desired.(content.List); ok {
		return len(items) == len(elements) && itemsMatch(items, content.AsList(live), own, others)
	}
	owned := 0
	for name, member := range content.AsMap(desired) {
		element, liveMember := fieldpath.PathElement{FieldName: &name}, content.AsMap(live)[name]
		if !slices.ContainsFunc(elements, element.Equals) {
			if content.AsList(member) != nil && content.IsZero(member) && content.IsZero(liveMember) {
				continue // an empty keyed list has no owner
			}
			return false
		}
		owned++
		if !matches(member, liveMember, own.WithPrefix(element), others.WithPrefix(element)) {
			return false
		}
	}
	return owned == len(elements)
}

// itemsMatch also checks the order, which an apply restores though it has no owner.
func itemsMatch(items, live content.List, own, others *fieldpath.Set) bool {
	elements := ElementsOf(own)
	for _, item := range items {
		i := slices.IndexFunc(elements, func(element fieldpath.PathElement) bool {
			return content.Selects(element, item, own.WithPrefix(element))
		})
		if i < 0 {
			return false
		}
		element := elements[i]
		at := slices.IndexFunc(live, func(candidate content.Value) bool { return content.Selects(element, candidate, nil) })
		if at < 0 || element.Key != nil && !matches(item, live[at], own.WithPrefix(element), others.WithPrefix(element)) {
			return false
		}
		live = live[at+1:]
	}
	return true
}

// isPresent reports whether nothing was removed from a value, whatever was rewritten or added.
func isPresent(desired, live content.Value) bool {
	for name, member := range content.AsMap(desired) {
		liveMember, ok := content.AsMap(live)[name]
		if !ok && member != nil || !isPresent(member, liveMember) {
			return false
		}
	}
	return len(content.AsList(live)) >= len(content.AsList(desired))
}

// ElementsOf returns the first element of each path in a set, once.
func ElementsOf(set *fieldpath.Set) []fieldpath.PathElement {
	var elements []fieldpath.PathElement
	set.Members.Iterate(func(element fieldpath.PathElement) { elements = append(elements, element) })
	set.Children.Iterate(func(element fieldpath.PathElement) {
		if !set.Members.Has(element) {
			elements = append(elements, element)
		}
	})
	return elements
}

// AtomicAround returns the path of the map or list that a field is in, if that can only be owned whole, as a Service's selector. Otherwise it returns nil.
func (entries Entries) AtomicAround(live content.Map, path fieldpath.Path) (atomic fieldpath.Path) {
	_, owned := entries.Split(Applier{})
	for depth := range len(path) - 1 {
		value := content.At(live, path[:depth+1])
		// An item may have more keys in managedFields than the path gives it.
		elements := ElementsOf(owned)
		i := slices.IndexFunc(elements, func(element fieldpath.PathElement) bool {
			return element.Equals(path[depth]) || path[depth].FieldName == nil && content.Selects(element, value, nil)
		})
		if i < 0 || content.IsZero(value) {
			return nil
		}
		atomic = append(atomic, elements[i])
		owned = owned.WithPrefix(elements[i])
		if owned.Empty() {
			return atomic
		}
	}
	return nil
}
