package chart

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// variations returns more examples around those that show something rare. A line that only one mixture of switches gives would
// otherwise be seen under one name, and with one state of each other key, and so be taken for a constant.
func (l *learner) variations(examples []example) (all []example) {
	for _, i := range l.covering(examples, false) {
		renamed := examples[i].settings
		renamed.hasChartName = !renamed.hasChartName
		all = append(all, example{renamed, i, nil})

		set, unset := examples[i].settings, examples[i].settings
		set.states, unset.states = maps.Clone(set.states), maps.Clone(unset.states)
		for _, key := range l.keys {
			if key.Shape == manifests.Switch || key.Enum != nil || !manifests.IsEmpty(key.Default) || l.isWord(key, set.valueOf(key)) {
				continue
			}
			set.states[key], unset.states[key] = l.facts[key].marked[0], state{}
		}
		renamed.states = unset.states
		all = append(all, example{set, -1, nil}, example{unset, -1, nil}, example{renamed, -1, nil})
	}
	return all
}

// covering returns the indexes of few examples that together have each line which any of them has.
// Without withKeys, a line does not count for the keys in it.
func (l *learner) covering(examples []example, withKeys bool) (indexes []int) {
	lines := inParallel(examples, func(e example) sets.Set[string] {
		own := sets.New[string]()
		r, _ := l.renderSettings(e.settings) // One that fails shows nothing.
		for _, o := range r.abstract {
			manifests.Walk(o.Content, nil, func(path manifests.Path, value manifests.Value) {
				if key := manifests.KeyOf(value); key != nil && withKeys {
					own.Insert(o.Template() + " " + path.Field(0) + " " + key.String())
				}
				for line := range strings.Lines(manifests.TextAt(value)) {
					if withKeys || !strings.ContainsFunc(line, manifests.IsTerm) || strings.Contains(line, manifests.ParentName) {
						own.Insert(o.Template() + " " + path.Field(0) + " " + withoutName(line, l.source.name))
					}
				}
			})
		}
		return own
	})
	for {
		best := slices.MaxFunc(lines, func(a, b sets.Set[string]) int { return cmp.Compare(a.Len(), b.Len()) })
		if best.Len() == 0 {
			return indexes
		}
		indexes = append(indexes, slices.IndexFunc(lines, best.Equal))
		for i := range lines {
			lines[i] = lines[i].Difference(best)
		}
	}
}

// withoutName makes the two usual forms of a full name the same.
func withoutName(line, chartName string) string {
	return strings.ReplaceAll(line, manifests.ParentName+"-"+chartName, manifests.ParentName)
}
