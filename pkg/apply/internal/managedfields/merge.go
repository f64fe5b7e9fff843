package managedfields

import (
	"maps"
	"slices"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Merge predicts what a forced apply makes of the live object.
// It also returns the other managers' fields that the apply leaves, each by its outermost path.
//
// It has no schema, so it serves for dry runs only. The result shares values with its inputs.
func (entries Entries) Merge(applier Applier, desired, live content.Map) (merged content.Map, foreign []fieldpath.Path) {
	own, others := entries.Split(applier)
	m := &merger{}
	merged = content.AsMap(m.merge(nil, desired, live, own, others))
	slices.SortFunc(m.foreign, fieldpath.Path.Compare)
	return merged, m.foreign
}

type merger struct{ foreign []fieldpath.Path }

func (m *merger) merge(path fieldpath.Path, desired, live content.Value, own, others *fieldpath.Set) content.Value {
	if own.Empty() && others.Empty() { // a value that is owned whole
		return desired
	}
	// member merges one member or item of the live value, and reports whether it stays.
	member := func(element fieldpath.PathElement, desired, live content.Value) (content.Value, bool) {
		below := append(path.Copy(), element)
		isOurs, isTheirs := Mentions(own, element), Mentions(others, element)
		switch ownBelow, othersBelow := own.WithPrefix(element), others.WithPrefix(element); {
		case desired != nil, isOurs && !othersBelow.Empty():
			return m.merge(below, desired, live, ownBelow, othersBelow), true
		case isTheirs:
			m.foreign = append(m.foreign, below)
			return live, true
		}
		return live, !isOurs
	}

	if items := content.AsList(live); items != nil {
		elements, added := ElementsOf(own.Union(others)), slices.Clone(content.AsList(desired))
		merged := content.List{}
		for _, item := range items {
			isKept := true
			if i := slices.IndexFunc(elements, func(e fieldpath.PathElement) bool { return content.Selects(e, item, nil) }); i >= 0 {
				var stated content.Value
				if at := content.Index(added, elements[i]); at >= 0 {
					stated = added[at]
					added = slices.Delete(added, at, at+1)
				}
				item, isKept = member(elements[i], stated, item)
			}
			if isKept {
				merged = append(merged, item)
			}
		}
		return append(merged, added...)
	}
	merged := content.Map{}
	maps.Copy(merged, content.AsMap(desired))
	for name, value := range content.AsMap(live) {
		if value, isKept := member(fieldpath.PathElement{FieldName: &name}, merged[name], value); isKept {
			merged[name] = value
		}
	}
	return merged
}

// Mentions reports whether a path of the set starts with element.
func Mentions(set *fieldpath.Set, element fieldpath.PathElement) bool {
	return set.Members.Has(element) || !set.WithPrefix(element).Empty()
}
