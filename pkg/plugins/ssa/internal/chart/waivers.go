package chart

import (
	"fmt"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// A chart may refuse each value that it does not know, such as another registry, unless a switch allows that. No mark passes
// such a check. So values that the chart refuses are rendered again with that switch, and the CRD lacks the check.

// waiver is a switch, and the position in which it turns a check off.
type waiver struct {
	key *manifests.Key
	to  bool
}

// tryWaiver reports whether it has found a switch with which the chart takes a key's mark, and gives the same objects as before.
func (l *learner) tryWaiver(key *manifests.Key, s settings) bool {
	marked := l.marking(s, []*manifests.Key{key})
	if l.checkOf(marked) == "" {
		return false
	}
	before, _ := l.renderSettings(s) // It has shown the mark to be wrong, so it renders.
	for _, other := range fieldsOf(l.keys) {
		flipped := waiver{other, manifests.IsEmpty(s.valueOf(other))}
		if other.Shape != manifests.Switch || slices.Contains(l.waivers, flipped) {
			continue
		}
		after, err := l.renderSettings(s.with(other, state{value: flipped.to}))
		if err == nil && differences(before.actual, after.actual) == nil && !l.fails(marked.with(other, state{value: flipped.to})) {
			l.waivers = append(l.waivers, flipped)
			return true
		}
	}
	return false
}

func (r *renderer) withWaivers(values manifests.Map) manifests.Map {
	for _, w := range r.waivers {
		values = merged(values, nested(w.key.Path, w.to))
	}
	return values
}

func (l *learner) noteWaivers(set *manifests.Set) {
	for _, w := range l.waivers {
		set.Notes = append(set.Notes, fmt.Sprintf("The CRD lacks the chart's checks that %s turns off", w.key))
	}
}
