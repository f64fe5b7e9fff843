package chart

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// removeBlamed leaves out the keys for which a model is wrong with some settings.
func (l *learner) removeBlamed(model []*manifests.Object, examples []example, wrong settings) error {
	blamed := l.blameByLines(model, examples, l.marking(wrong, l.keys))
	if blamed == nil {
		blamed = l.blameByHalving(model, wrong)
	}
	if blamed == nil {
		r, _ := l.renderSettings(wrong) // It has rendered before.
		return fmt.Errorf("cannot find out what decides %s; pipe `helm template` to --from - instead",
			strings.Join(namesOf(differences(r.actual, l.evaluate(model, l.inputs(wrong)))), ", "))
	}
	for _, key := range blamed {
		l.add(l.remove(key, "it acts together with others in a way that could not be worked out"))
	}
	return nil
}

// blameByLines returns the key that adds or removes a wrong line, and changes the least besides. A line whose condition was not found
// is wrong with nearly all settings, so halving would blame keys that have nothing to do with it.
func (l *learner) blameByLines(model []*manifests.Object, examples []example, wrong settings) (blamed []*manifests.Key) {
	if l.isRight(model, wrong) {
		return nil
	}
	linesWith := func(s settings) sets.Set[string] {
		r, _ := l.renderSettings(s) // One that fails has none.
		return linesIn(r.actual)
	}
	wrongLines := linesWith(wrong).SymmetricDifference(linesIn(l.evaluate(model, l.inputs(wrong))))
	changes := inParallel(examples, func(e example) sets.Set[string] {
		if e.flipped == nil || l.fails(e.settings) || l.fails(examples[e.base].settings) {
			return nil
		}
		return linesWith(e.settings).SymmetricDifference(linesWith(examples[e.base].settings))
	})
	var least sets.Set[string]
	for i, changed := range changes {
		if changed.Intersection(wrongLines).Len() > 0 && (least == nil || changed.Len() < least.Len()) {
			blamed, least = []*manifests.Key{examples[i].flipped}, changed
		}
	}
	return blamed
}

// linesIn returns each line of each value in some objects, with its template and its field.
func linesIn(objects []*manifests.Object) sets.Set[string] {
	lines := sets.New[string]()
	for _, o := range objects {
		manifests.Walk(o.Content, nil, func(path manifests.Path, value manifests.Value) {
			if manifests.AsMap(value) != nil || manifests.AsList(value) != nil {
				return
			}
			for line := range strings.Lines(fmt.Sprint(value)) {
				lines.Insert(o.Template() + " " + path.Field(0) + " " + line)
			}
		})
	}
	return lines
}

// blameByHalving goes from settings with which a model is right to the wrong ones, and returns the keys at which it turns wrong.
func (l *learner) blameByHalving(model []*manifests.Object, wrong settings) []*manifests.Key {
	right := l.marking(wrong, l.keys)
	for _, other := range l.contexts() {
		if !l.fails(right) && l.isRight(model, right) {
			break
		}
		wrong, right = l.marking(wrong, l.keys), l.marking(other, l.keys)
	}
	right.hasChartName, right.padding = wrong.hasChartName, wrong.padding
	differing := slices.DeleteFunc(switchesFirst(l.keys), func(key *manifests.Key) bool { return reflect.DeepEqual(right.valueOf(key), wrong.valueOf(key)) })
	return culprits(differing, func(some []*manifests.Key) bool {
		s := right
		for _, key := range some {
			s = s.with(key, wrong.states[key])
		}
		return !l.isRight(model, s)
	})
}
