package chart

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// Helm starts the message of a required or a fail in this way.
var failedCheck = regexp.MustCompile(`(?s)execution error at \(([^)]*)\): (.*)`)

// checkOf returns the message of the chart's own check that some settings fail, without the values in it, or nothing.
func (l *learner) checkOf(s settings) string {
	_, err := l.renderSettings(s)
	if err == nil {
		return ""
	}
	match := failedCheck.FindStringSubmatch(err.Error())
	if match == nil {
		return ""
	}
	const maxLength = 300
	message := strings.NewReplacer(l.inputs(s).Name, "<name>", markedNamespace, "<namespace>").Replace(match[2])
	// Any value may be a secret, unless the templates have it too.
	var values []string
	manifests.Walk(s.values(), nil, func(_ manifests.Path, value manifests.Value) {
		isScalar := manifests.TextAt(value) != "" || isNumericPassword(value)
		if text := fmt.Sprint(value); isScalar && !strings.Contains(l.source.templates, text) {
			values = append(values, text)
		}
	})
	slices.SortStableFunc(values, func(a, b string) int { return len(b) - len(a) })
	for _, value := range values {
		message = strings.ReplaceAll(message, value, "...")
	}
	message = withExponent.ReplaceAllString(message, "...")
	message = strings.Join(strings.Fields(textMark.ReplaceAllString(message, "...")), " ")
	return strings.ToValidUTF8(message[:min(len(message), maxLength)], "")
}

// findRefusals turns each check of the chart that some settings fail into a condition, or else names it.
// It returns the combinations that it has tried, since the CRD may take some that the model has not seen.
func (l *learner) findRefusals(set *manifests.Set, tried []settings) (combined []settings) {
	const maxChecks = 12
	failing := map[string]settings{}
	for i, message := range inParallel(tried, l.checkOf) {
		if _, isKnown := failing[message]; message != "" && !isKnown {
			failing[message] = tried[i]
		}
	}
	for i, message := range slices.Sorted(maps.Keys(failing)) {
		var when manifests.Condition
		if i < maxChecks {
			var more []settings
			when, more = l.conditionOf(message, failing[message], tried)
			combined = append(combined, more...)
		}
		if when == nil {
			set.Notes = append(set.Notes, fmt.Sprintf("The CRD lacks a check that the chart has: %q", message))
		} else {
			set.Refusals = append(set.Refusals, manifests.Refusal{When: when, Message: message})
		}
	}
	return combined
}

// conditionOf changes each key of some settings that fail, to see which have a part in that. It returns nil unless a condition
// on those keys alone tells the settings that fail from all that pass.
func (l *learner) conditionOf(message string, failing settings, tried []settings) (_ manifests.Condition, combined []settings) {
	var neighbours []example
	for _, key := range l.keys {
		for _, state := range l.statesOf(key) {
			if s := failing.with(key, state); !reflect.DeepEqual(s.valueOf(key), failing.valueOf(key)) {
				neighbours = append(neighbours, example{s, -1, key})
			}
		}
	}
	var tests []manifests.Test
	var failingOthers []example // Another check hides whether these pass this one.
	for i, other := range inParallel(settingsOf(neighbours), l.checkOf) {
		if other == message {
			continue
		}
		key := neighbours[i].flipped
		if key.In == nil {
			tests = append(tests, testsOf(key, l.facts[key].words)...)
		}
		if other != "" {
			failingOthers = append(failingOthers, neighbours[i])
		}
	}
	tests = slices.DeleteFunc(slices.Compact(tests), func(test manifests.Test) bool { return test.Key.Parent != nil })

	combined = combinations(failing, failingOthers)
	all := slices.Concat(tried, settingsOf(neighbours), combined)
	yes, no := noSamples(), noSamples()
	var observations []observation
	for i, isRefused := range inParallel(all, l.fails) {
		observations = append(observations, observation{sample: i, inputs: l.inputs(all[i])})
		if l.checkOf(all[i]) == message {
			yes.add(i)
		} else if !isRefused {
			no.add(i)
		}
	}
	return conditions{}.with(tests, observations).find(yes, no), combined
}

// combinations makes some changes together that each fail another check alone, as when a user needs both a name and a password.
// Without those that then pass, a condition would refuse them too.
func combinations(base settings, changes []example) []settings {
	const maxKeys = 6
	changes = slices.CompactFunc(changes, func(a, b example) bool { return a.flipped == b.flipped })
	all := []settings{base}
	for _, change := range changes[:min(len(changes), maxKeys)] {
		for _, s := range all {
			all = append(all, s.with(change.flipped, change.states[change.flipped]))
		}
	}
	return all
}
