package chart

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// state is what a key may be set to in a rendering that the model is made from.
type state struct {
	value    manifests.Value // nil leaves the chart's default
	isMarked bool
}

// settings are one parent's spec. A key that is absent has the chart's default.
type settings struct {
	states map[*manifests.Key]state
	// hasChartName is true for a release whose name contains the chart's, which most charts then do not repeat.
	hasChartName bool
	// padding lengthens the release's name.
	padding int
}

func (s settings) with(key *manifests.Key, to state) settings {
	s.states = maps.Clone(s.states)
	s.states[key] = to
	return s
}

// values returns those to give to Helm.
func (s settings) values() manifests.Map {
	values := manifests.Map{}
	for key, state := range s.states {
		value := state.value
		if state.isMarked && key.Shape == manifests.Dictionary && key.Entries == nil { // Null takes the default's entries out.
			entries := maps.Clone(manifests.AsMap(value))
			for name := range manifests.AsMap(key.Default) {
				if _, isGiven := entries[name]; !isGiven {
					entries[name] = nil
				}
			}
			value = entries
		}
		if value != nil && !reflect.DeepEqual(value, key.Default) {
			values = merged(values, nested(key.Path, value))
		}
	}
	return values
}

// valueOf returns what a key is, with its default.
func (s settings) valueOf(key *manifests.Key) manifests.Value {
	switch state := s.states[key]; {
	case key.Entries != nil:
		return merged(manifests.AsMap(key.Default), manifests.AsMap(s.given(key)))
	case state.value == nil:
		return key.Default
	case key.Shape == manifests.Dictionary && !state.isMarked:
		return merged(manifests.AsMap(key.Default), manifests.AsMap(state.value))
	default:
		return state.value
	}
}

func (l *learner) inputs(s settings) *manifests.Inputs {
	inputs := &manifests.Inputs{Terms: l.terms, Name: markedRelease + strings.Repeat("x", s.padding), Values: map[*manifests.Key]manifests.Value{}}
	for _, key := range l.keys {
		inputs.Values[key] = s.valueOf(key)
	}
	if s.hasChartName {
		inputs.Name += "-" + inputs.Text(l.chartName())
	}
	return inputs
}

// chartName returns the text for the name that a chart gives to itself, by Helm's convention.
func (l *learner) chartName() string {
	for _, key := range l.keys {
		if key.String() == "nameOverride" && key.Shape == manifests.Text {
			return l.terms.Add(&manifests.Choice{When: manifests.Condition{{{Key: key}}}, Then: l.terms.Add(&manifests.Reference{Key: key}), Else: l.source.name})
		}
	}
	return l.source.name
}

func (l *learner) renderSettings(s settings) (rendering, error) {
	return l.objects(l.inputs(s).Name, s.values())
}

// fails reports whether the chart refuses some settings.
func (l *learner) fails(s settings) bool {
	_, err := l.renderSettings(s)
	return err != nil
}

// ofFile returns what a values file says of the keys.
func (l *learner) ofFile(values manifests.Map) settings {
	s := settings{states: map[*manifests.Key]state{}}
	for _, key := range l.keys {
		if value := lookUp(values, key.Path); value != nil {
			s.states[key] = state{value: withoutEntries(key, value)}
		}
	}
	return s
}

// marking returns settings in which some keys have their marks, unless they are empty or have a word that the chart knows.
func (l *learner) marking(s settings, keys []*manifests.Key) settings {
	s.states = maps.Clone(s.states)
	for _, key := range keys {
		if value := s.valueOf(key); key.Shape != manifests.Switch && !manifests.IsEmpty(value) && !l.isWord(key, value) {
			s.states[key] = l.facts[key].marked[0]
		}
	}
	return s
}

func (l *learner) isWord(key *manifests.Key, value manifests.Value) bool {
	if key.IsCollection() {
		return slices.ContainsFunc(l.facts[key].words, func(word manifests.Value) bool { return slices.Contains(manifests.AsList(value), word) })
	}
	return slices.Contains(l.facts[key].words, value)
}

const unseenText = "unseen"

// plainValues returns those that a key is tried with: the files', and some that the model has never seen.
func (l *learner) plainValues(key *manifests.Key) []manifests.Value {
	values := appendNew(nil, key.Examples...)
	for _, word := range l.facts[key].words {
		if key.Shape == manifests.Sequence { // Such a list gets no marks, so a single one could be learned by heart.
			values = appendNew(values, manifests.List{word}, manifests.List{unseenText, word})
		} else {
			values = appendNew(values, word)
		}
	}
	switch {
	case key.Enum != nil:
	case key.Limits.Version != nil:
		values = appendNew(values, key.Limits.Version.Prefix+"99.1.2")
	case key.Limits.Brackets != nil:
		values = appendNew(values, key.Limits.Brackets.Around(unseenText))
	case key.Shape == manifests.Switch:
		values = appendNew(values, true, false)
	case key.Shape == manifests.Number:
		values = appendNew(values, int64(7), int64(2), int64(1), int64(0))
	case key.Shape == manifests.Text && !strings.Contains(manifests.TextAt(l.facts[key].marked[0].value), "\n"):
		values = appendNew(values, unseenText)
	case key.Shape == manifests.Sequence:
		values = appendNew(values, manifests.List{})
	}
	return values
}

// statesOf returns all that a chart may treat differently.
func (l *learner) statesOf(key *manifests.Key) (states []state) {
	if key.Enum == nil && key.Shape != manifests.Switch {
		states = slices.Clone(l.facts[key].marked)
	}
	for _, value := range l.plainValues(key) {
		if key.Shape == manifests.Switch || l.isWord(key, value) || manifests.IsEmpty(value) && key.Shape != manifests.Dictionary {
			states = append(states, state{value: value})
		}
	}
	if manifests.IsEmpty(key.Default) {
		states = append(states, state{})
	}
	return states
}

// allOn returns settings that set each key, and have each switch on.
func (l *learner) allOn() settings {
	s := settings{states: map[*manifests.Key]state{}}
	for _, key := range l.keys {
		values := l.plainValues(key)
		if i := slices.IndexFunc(values, func(value manifests.Value) bool { return !manifests.IsEmpty(value) }); i >= 0 {
			s.states[key] = state{value: values[i]}
		}
	}
	return s
}

// contexts are the defaults, the files, and all on.
func (l *learner) contexts() []settings {
	all := []settings{l.ofFile(nil)}
	for _, file := range l.files {
		all = append(all, l.ofFile(file.values))
	}
	return append(all, l.allOn())
}

// withoutAddedMaps returns each file without one of the maps that it adds to the defaults, such as a user. A chart may refuse
// such a map with only some of its keys, so no change of one key would show what it gives without the map.
func (l *learner) withoutAddedMaps() (all []settings) {
	for _, file := range l.files {
		var added []manifests.Path
		for _, key := range fieldsOf(l.keys) {
			parent := key.Path[:len(key.Path)-1]
			if len(manifests.AsMap(lookUp(file.values, parent))) > 1 && lookUp(l.source.defaults, parent) == nil {
				added = append(added, parent)
			}
		}
		for _, path := range slices.CompactFunc(added, slices.Equal) {
			all = append(all, l.ofFile(without(file.values, path)))
		}
	}
	return all
}

// mixtures returns some settings that are a context with other keys changed at random. Each key has its own
// sequence of choices, so that a mixture stays much the same when a key is left out.
func (l *learner) mixtures(from, count int) (all []settings) {
	contexts, shares := l.contexts(), []uint64{2, 3, 6}
	for n := from; n < from+count; n++ {
		s := contexts[n%len(contexts)]
		s.states, s.hasChartName = maps.Clone(s.states), n%4 == 1
		for _, key := range l.keys {
			choices := rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, n, key)))
			if values := append(l.plainValues(key), nil); choices.Uint64()%shares[n%len(shares)] == 0 {
				s.states[key] = state{value: values[choices.Uint64()%uint64(len(values))]}
			}
		}
		all = append(all, s)
	}
	return all
}
