package chart

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// item is one in a list, with what it can be recognized by.
type item struct {
	observation
	signature string
	// name is that of a map, or what a text starts with, such as a flag. shape has a map's fields, or a loop's key.
	name, shape string
	leaves      sets.Set[string]
	// isDynamic is true if its value or its name follows the parent. text is what a scalar gives with its own inputs.
	isDynamic bool
	text      string
}

var settingName = regexp.MustCompile(`^[^=:]+[=:]`)

func newItem(o observation) *item {
	it := &item{observation: o, signature: manifests.Signature(o.value), leaves: sets.New[string]()}
	switch value := o.value.(type) {
	case *manifests.Each:
		it.shape = fmt.Sprint("each ", value.Of, value.Body == nil)
		it.name = it.shape
	case manifests.Map:
		it.shape = "map " + strings.Join(sortedNames(value), " ")
		it.name = cmp.Or(manifests.TextAt(value, "name"), manifests.TextAt(value, "metadata", "name"))
		manifests.Walk(value, nil, func(path manifests.Path, leaf manifests.Value) {
			if manifests.AsMap(leaf) == nil && manifests.AsList(leaf) == nil {
				it.leaves.Insert(path.String() + "=" + manifests.Signature(leaf))
			}
		})
	default:
		it.name, it.text = settingName.FindString(manifests.TextAt(value)), fmt.Sprint(o.inputs.Evaluate(value))
	}
	_, isReference := o.value.(*manifests.Reference)
	it.isDynamic = isReference || strings.ContainsFunc(cmp.Or(manifests.TextAt(o.value), it.name), manifests.IsPlaceholder)
	return it
}

// explains reports whether a scalar would give another, with the inputs of that.
func (it *item) explains(other *item) bool {
	if !it.isDynamic {
		return it.text == other.text
	}
	return fmt.Sprint(other.inputs.Evaluate(it.value)) == other.text
}

// slot is the items of several lists that come from one place in a template.
type slot struct {
	items        []*item // The distinct ones, by signature.
	leaves       sets.Set[string]
	observations []observation
}

// same is the likeness of equal items.
const same = 4

// likeness is zero for an item that cannot be from the slot's place.
func (s *slot) likeness(it *item) (best float64) {
	const named, weak, minOverlap, minShared = 2, 0.2, 0.6, 3
	shared := 0
	for leaf := range it.leaves {
		if s.leaves.Has(leaf) {
			shared++
		}
	}
	overlap := float64(shared) / float64(max(len(it.leaves), 1))
	for _, other := range s.items {
		isMap, isScalar := manifests.AsMap(it.value) != nil && manifests.AsMap(other.value) != nil, it.shape == "" && other.shape == ""
		switch {
		case it.signature == other.signature:
			return same
		case !isMap && it.shape != other.shape:
		case it.name != "" && it.name == other.name:
			best = max(best, named+overlap)
		case isScalar && (other.explains(it) || it.explains(other)):
			best = max(best, named)
		case isMap && (manifests.AsMap(it.value)["apiVersion"] != nil || overlap >= minOverlap && (shared >= minShared || it.name == "")):
			best = max(best, weak+overlap)
		case it.shape == other.shape && (it.isDynamic || other.isDynamic) && (isMap || it.name == other.name), isMap && it.name+other.name == "":
			best = max(best, weak*(1+overlap))
		}
	}
	return best
}

// align returns the observations of each item that some lists have, in an order that fits them all.
// The longest lists come first, since they leave the least doubt about that order.
func align(all []observation) (aligned [][]observation) {
	bySignature := map[string][]observation{}
	var signatures []string
	for _, o := range all {
		signature := manifests.Signature(o.value)
		if bySignature[signature] = append(bySignature[signature], o); len(bySignature[signature]) == 1 {
			signatures = append(signatures, signature)
		}
	}
	length := func(signature string) int { return len(manifests.AsList(bySignature[signature][0].value)) }
	slices.SortStableFunc(signatures, func(a, b string) int { return length(b) - length(a) })
	var slots []*slot
	for _, signature := range signatures {
		slots = fitIn(slots, bySignature[signature])
	}
	for _, s := range slots {
		slices.SortFunc(s.observations, func(a, b observation) int { return a.sample - b.sample })
		aligned = append(aligned, s.observations)
	}
	return aligned
}

// fitIn adds equal lists to the slots, by the alignment with the most likeness.
func fitIn(slots []*slot, lists []observation) (result []*slot) {
	var items []*item
	for _, value := range manifests.AsList(lists[0].value) {
		items = append(items, newItem(lists[0].with(value)))
	}
	// best[i][j] is the likeness that the slots from i and the items from j can have together.
	best := make([][]float64, len(slots)+1)
	for i := len(slots); i >= 0; i-- {
		best[i] = make([]float64, len(items)+1)
		for j := len(items) - 1; j >= 0 && i < len(slots); j-- {
			best[i][j] = max(best[i+1][j], best[i][j+1], best[i+1][j+1]+slots[i].likeness(items[j]))
		}
	}
	isInRun := true
	for i, j := 0, 0; i < len(slots) || j < len(items); {
		s := &slot{leaves: sets.New[string]()}
		// Among equal alignments, a run goes on. A closing brace in a script then stays with the lines before it.
		continues := isInRun && i < len(slots) && j < len(items) && slots[i].likeness(items[j]) == same && best[i][j] == best[i+1][j+1]+same
		isInRun = false
		switch {
		case continues:
			s, i, isInRun = slots[i], i+1, true
		case i < len(slots) && (j == len(items) || best[i][j] == best[i+1][j]):
			result, i = append(result, slots[i]), i+1
			continue
		case i < len(slots) && best[i][j] > best[i][j+1]:
			s, i, isInRun = slots[i], i+1, true
		}
		s.add(items[j], lists)
		result, j = append(result, s), j+1
	}
	return result
}

func (s *slot) add(it *item, lists []observation) {
	const maxItems = 24
	isKnown := slices.ContainsFunc(s.items, func(other *item) bool {
		return other.signature == it.signature || len(s.items) >= maxItems && other.name == it.name
	})
	if !isKnown {
		s.items = append(s.items, it)
	}
	maps.Copy(s.leaves, it.leaves)
	s.observations = append(s.observations, each(lists, func(manifests.Value) manifests.Value { return it.value })...)
}
