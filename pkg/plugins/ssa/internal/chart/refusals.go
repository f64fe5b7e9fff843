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
func (l *learner) findRefusals(set *manifests.Set, tried []settings) {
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
			when = l.conditionOf(message, failing[message], tried)
		}
		if when == nil {
			set.Notes = append(set.Notes, fmt.Sprintf("The CRD lacks a check that the chart has: %q", message))
		} else {
			set.Refusals = append(set.Refusals, manifests.Refusal{When: when, Message: message})
		}
	}
}

// conditionOf changes each key of some settings that fail, to see which have a part in that. It returns nil unless a condition
// on those keys alone tells the settings that fail from all that pass.
func (l *learner) conditionOf(message string, failing settings, tried []settings) manifests.Condition {
	all := slices.Clone(tried)
	var flipped []*manifests.Key
	for _, key := range l.keys {
		for _, state := range l.statesOf(key) {
			if s := failing.with(key, state); !reflect.DeepEqual(s.valueOf(key), failing.valueOf(key)) {
				all, flipped = append(all, s), append(flipped, key)
			}
		}
	}
	isRefused := inParallel(all, l.fails)
	yes, no := noSamples(), noSamples()
	var observations []observation
	var tests []manifests.Test
	for i, s := range all {
		observations = append(observations, observation{sample: i, inputs: l.inputs(s)})
		fails := l.checkOf(s) == message
		if fails {
			yes.add(i)
		} else if !isRefused[i] {
			no.add(i)
		}
		if i < len(tried) || fails {
			continue
		}
		if key := flipped[i-len(tried)]; key.In == nil {
			tests = append(tests, testsOf(key, l.facts[key].words)...)
		}
	}
	tests = slices.DeleteFunc(slices.Compact(tests), func(test manifests.Test) bool { return test.Key.Parent != nil })
	return conditions{}.with(tests, observations).find(yes, no)
}
