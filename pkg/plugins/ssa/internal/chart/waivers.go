package chart

import (
	"fmt"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// A chart may refuse each value that it does not know, such as another registry, unless a switch allows that. No mark passes
// such a check. So values that fail it are rendered again with that switch, and the CRD lacks the check.

// waiver is a switch, and the position in which it turns off the check at one place in the templates.
type waiver struct {
	key   *manifests.Key
	to    bool
	check string
}

// tryWaiver reports whether it has found a switch with which the chart takes a key's mark, and which changes no object in any of the settings.
func (l *learner) tryWaiver(key *manifests.Key, s settings, all []settings) bool {
	marked := l.marking(s, []*manifests.Key{key})
	_, err := l.renderSettings(marked)
	check := placeOfCheck(err)
	if check == "" {
		return false
	}
	for _, other := range fieldsOf(l.keys) {
		found := waiver{other, manifests.IsEmpty(s.valueOf(other)), check}
		if other.Shape != manifests.Switch || slices.Contains(l.waivers, found) {
			continue
		}
		if !l.fails(marked.with(other, state{value: found.to})) && !l.changesObjects(other, all) {
			l.waivers = append(l.waivers, found)
			return true
		}
	}
	return false
}

// placeOfCheck returns nothing unless an error is that of a required or a fail.
func placeOfCheck(err error) string {
	if match := failedCheck.FindStringSubmatch(fmt.Sprint(err)); match != nil {
		return match[1]
	}
	return ""
}

// changesObjects reports whether a switch does so in some settings that the chart takes with it on and off.
func (l *learner) changesObjects(key *manifests.Key, all []settings) bool {
	return slices.Contains(inParallel(all, func(s settings) bool {
		on, onErr := l.renderSettings(s.with(key, state{value: true}))
		off, offErr := l.renderSettings(s.with(key, state{value: false}))
		return onErr == nil && offErr == nil && differences(on.actual, off.actual) != nil
	}), true)
}

// withWaivers adds the switches to values that fail one of their checks.
func (r *renderer) withWaivers(release string, values manifests.Map) manifests.Map {
	for _, w := range r.waivers {
		if _, err := r.render(release, values); placeOfCheck(err) == w.check {
			values = merged(values, nested(w.key.Path, w.to))
		}
	}
	return values
}

func (l *learner) noteWaivers(set *manifests.Set) {
	for _, w := range l.waivers {
		set.Notes = append(set.Notes, fmt.Sprintf("The CRD lacks the chart's check at %s, which %s turns off", w.check, w.key))
	}
}
