package apply

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// The prefixes of the annotations that a Writer sets.
const (
	fingerprintPrefix = "kubebuilder-ssa/fingerprint-"
	migratedPrefix    = "kubebuilder-ssa/migrated-"
)

// annotation gives each field owner a key of its own, so that two on one object do not fight over it.
func (w *Writer) annotation(prefix string) string {
	return prefix + digest([]byte(w.owner))[:8]
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:16])
}

func fingerprint(req *request) (string, error) {
	data, err := json.Marshal(withoutSecretValues(req))
	return digest(data), err
}

// isCurrent reports whether an apply would change nothing: the desired state is the one last applied,
// and we still own all of it. Whoever changes or removes a field takes it from its owner, so no values
// need to be compared, and those that the server defaults or rewrites cause no write.
func (w *Writer) isCurrent(req *request, live jsonMap, all owners) bool {
	key := w.annotation(fingerprintPrefix)
	return req.live.GetAnnotations()[key] == req.content.GetAnnotations()[key] &&
		secretValuesMatch(req, live) &&
		w.ownsExactly(req, live, all)
}

// ownsExactly reports whether our entry in managedFields holds the desired fields, and no others.
func (w *Writer) ownsExactly(req *request, live jsonMap, all owners) bool {
	// The server records no owner for an object's identity.
	want := maps.Clone(req.content.Object)
	metadata := maps.Clone(asMap(want["metadata"]))
	delete(want, "apiVersion")
	delete(want, "kind")
	delete(metadata, "name")
	delete(metadata, "namespace")
	if want["metadata"] = metadata; len(metadata) == 0 {
		delete(want, "metadata")
	}

	ours, others := all.applied(w.owner, req.subresource), &fieldpath.Set{}
	for _, other := range all {
		if !other.isApplier(w.owner, req.subresource) {
			others = others.Union(other.fields)
		}
	}
	if ours.Empty() {
		return len(want) == 0
	}
	return matches(want, live, ours, others)
}

// matches walks a desired value beside the fields that we own in it. The set itself shows which lists
// are keyed and which values are owned whole, so no schema is needed.
func matches(want, live jsonValue, ours, others *fieldpath.Set) bool {
	if ours.Empty() {
		// A value whose parts were all taken from us looks like one that is owned whole.
		return (isZero(want) || others.Empty()) && isPresent(want, live)
	}
	elements := elementsOf(ours)
	if items, ok := want.(jsonList); ok {
		return len(items) == len(elements) && itemsMatch(items, asList(live), ours, others)
	}
	owned := 0
	for key, member := range asMap(want) {
		element := fieldpath.PathElement{FieldName: &key}
		if !slices.ContainsFunc(elements, element.Equals) {
			if asList(member) != nil && isZero(member) && isZero(asMap(live)[key]) {
				continue // an empty keyed list has no owner
			}
			return false
		}
		owned++
		if !matches(member, asMap(live)[key], ours.WithPrefix(element), others.WithPrefix(element)) {
			return false
		}
	}
	return owned == len(elements)
}

// itemsMatch also checks the order, which an apply restores though it has no owner.
func itemsMatch(items, live jsonList, ours, others *fieldpath.Set) bool {
	elements := elementsOf(ours)
	for _, item := range items {
		i := slices.IndexFunc(elements, func(element fieldpath.PathElement) bool {
			return selects(element, item, ours.WithPrefix(element))
		})
		if i < 0 {
			return false
		}
		element := elements[i]
		at := slices.IndexFunc(live, func(candidate jsonValue) bool { return selects(element, candidate, nil) })
		if at < 0 || element.Key != nil &&
			!matches(item, live[at], ours.WithPrefix(element), others.WithPrefix(element)) {
			return false
		}
		live = live[at+1:]
	}
	return true
}

// selects reports whether a path element stands for a list item.
// A key field that was not applied, by the account of owned, was defaulted by the server.
func selects(element fieldpath.PathElement, item jsonValue, owned *fieldpath.Set) bool {
	if element.Key == nil {
		return element.Value != nil && equal((*element.Value).Unstructured(), item)
	}
	for _, key := range *element.Key {
		given, isGiven := asMap(item)[key.Name]
		defaulted := !isGiven && owned != nil && !owned.Members.Has(fieldpath.PathElement{FieldName: &key.Name})
		if !defaulted && !equal(key.Value.Unstructured(), given) {
			return false
		}
	}
	return true
}

// isPresent reports whether nothing was removed from a value, whatever was rewritten or added.
func isPresent(want, live jsonValue) bool {
	for key, member := range asMap(want) {
		liveMember, ok := asMap(live)[key]
		if !ok && member != nil || !isPresent(member, liveMember) {
			return false
		}
	}
	return len(asList(live)) >= len(asList(want))
}

// valueAt returns null where the path leads nowhere.
func valueAt(node jsonValue, path fieldpath.Path) value.Value {
	for _, element := range path {
		items := asList(node)
		if element.FieldName != nil {
			node = asMap(node)[*element.FieldName]
		} else if i := slices.IndexFunc(items, func(item jsonValue) bool { return selects(element, item, nil) }); i >= 0 {
			node = items[i]
		} else {
			node = nil
		}
	}
	return value.NewValueInterface(node)
}

func elementsOf(set *fieldpath.Set) []fieldpath.PathElement {
	var elements []fieldpath.PathElement
	set.Members.Iterate(func(element fieldpath.PathElement) { elements = append(elements, element) })
	set.Children.Iterate(func(element fieldpath.PathElement) {
		if !set.Members.Has(element) {
			elements = append(elements, element)
		}
	})
	return elements
}
