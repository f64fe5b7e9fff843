package chart

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// example is settings that the model is made from. If it differs from an earlier one in one key, it says so.
type example struct {
	settings
	base    int // the index of that one, or -1
	flipped *manifests.Key
}

func settingsOf(examples []example) (all []settings) {
	for _, e := range examples {
		all = append(all, e.settings)
	}
	return all
}

// model merges the renderings of some examples. Those that the chart refuses are left out.
func (l *learner) model(examples []example) []*manifests.Object {
	renderings := inParallel(examples, func(e example) (objects manifests.List) {
		if r, err := l.renderSettings(e.settings); err == nil {
			objects = manifests.List{}
			for _, o := range r.abstract {
				objects = append(objects, o)
			}
		}
		return objects
	})
	m := merger{terms: l.terms, choices: new([]string)}
	var all []observation
	for i, e := range examples {
		if renderings[i] != nil {
			all = append(all, observation{i, l.inputs(e.settings), renderings[i]})
		}
		if e.base >= 0 {
			m.flips = append(m.flips, flip{e.base, i, e.flipped})
		}
	}
	var tests []manifests.Test
	for _, key := range switchesFirst(l.keys) {
		tests = append(tests, testsOf(key, l.facts[key].words)...)
	}
	m.conditions = m.with(append(tests, manifests.Test{Operator: manifests.NameContains, Operand: l.chartName()}), all)
	return m.objects(all, l.isBuiltin)
}

func switchesFirst(keys []*manifests.Key) []*manifests.Key {
	isNoSwitch := func(key *manifests.Key) bool { return key.Shape != manifests.Switch }
	return slices.Concat(slices.DeleteFunc(slices.Clone(keys), isNoSwitch), slices.DeleteFunc(slices.Clone(keys), func(key *manifests.Key) bool { return !isNoSwitch(key) }))
}

// isRight reports whether a model gives what Helm does. Where the chart refuses the settings, any model is.
func (l *learner) isRight(model []*manifests.Object, s settings) bool {
	r, err := l.renderSettings(s)
	return err != nil || differences(r.actual, l.evaluate(model, l.inputs(s))) == nil
}

// isCovered reports whether some settings pass the chart's checks, and a model is right for them.
func (l *learner) isCovered(model []*manifests.Object, s settings) bool {
	return l.checkOf(s) == "" && l.isRight(model, s)
}

// firstWrong returns the index of some settings for which a model is not right, or -1.
func (l *learner) firstWrong(model []*manifests.Object, all []settings) int {
	return slices.Index(inParallel(all, func(s settings) bool { return l.isRight(model, s) }), false)
}

// wrongUnderAnotherName finds values with which the chart computes something from the release's name, such as a hash.
// A chart that does so with its defaults has no key to blame.
func (l *learner) wrongUnderAnotherName(model []*manifests.Object) (settings, bool) {
	contexts := l.contexts()
	for i := range contexts {
		contexts[i].padding = 1
	}
	wrong := l.firstWrong(model, contexts)
	return contexts[max(wrong, 0)], wrong > 0
}

// marksExplain reports whether the places at which some keys' marks land are all that their values reach.
func (l *learner) marksExplain(s settings, keys []*manifests.Key) bool {
	examples := []example{{l.marking(s, keys), -1, nil}}
	for _, key := range keys {
		for _, variant := range l.facts[key].marked[1:] {
			if examples[0].states[key].isMarked {
				examples = append(examples, example{examples[0].with(key, variant), 0, key})
			}
		}
	}
	return l.isRight(l.model(examples), s)
}

// culprits returns keys without which a check would not fail, by halving. Of several that fail only together, it returns the last.
func culprits(keys []*manifests.Key, fails func([]*manifests.Key) bool) []*manifests.Key {
	if len(keys) <= 1 {
		return keys
	}
	halves := [][]*manifests.Key{keys[:len(keys)/2], keys[len(keys)/2:]}
	found := slices.Concat(inParallel(halves, func(half []*manifests.Key) []*manifests.Key {
		if !fails(half) {
			return nil
		}
		return culprits(half, fails)
	})...)
	if found == nil {
		return culprits(halves[1], func(some []*manifests.Key) bool { return fails(slices.Concat(halves[0], some)) })
	}
	return found
}

var (
	word       = regexp.MustCompile(`^[A-Za-z][A-Za-z-]*$`)
	smallCount = []manifests.Value{int64(1), int64(2)}
)

// checkValues finds the keys whose values a chart does not just copy, and reports whether all is well.
// A word or a small count that the chart treats in its own way is learned. Any other such key is removed.
func (l *learner) checkValues(all []settings) bool {
	// The items of the others were checked when they were added, at the price of a rendering for each field.
	keys := slices.DeleteFunc(switchesFirst(l.keys), func(key *manifests.Key) bool { return key.Shape == manifests.Switch || len(l.facts[key].marked) > 1 })
	for chunk := range slices.Chunk(all, cap(l.slots)*2) {
		explains := inParallel(chunk, func(s settings) bool { return l.marksExplain(s, keys) })
		if i := slices.Index(explains, false); i >= 0 {
			s := chunk[i]
			marked := slices.DeleteFunc(slices.Clone(keys), func(key *manifests.Key) bool { return !l.marking(s, []*manifests.Key{key}).states[key].isMarked })
			found := culprits(marked, func(some []*manifests.Key) bool { return !l.marksExplain(s, some) })
			if slices.ContainsFunc(found, func(key *manifests.Key) bool { return l.tryWaiver(key, s, slices.Concat(all, l.contexts())) }) {
				return false // It may serve for the other keys too.
			}
			for _, key := range found {
				if slices.Contains(l.keys, key) && !l.tryOtherMark(key) && !l.learnWord(key, s) {
					l.add(l.remove(key, ""))
				}
			}
			return found == nil
		}
	}
	return true
}

func (l *learner) learnWord(key *manifests.Key, s settings) bool {
	value, facts := s.valueOf(key), l.facts[key]
	if key.IsCollection() || credential.MatchString(key.Path[len(key.Path)-1]) {
		return false
	}
	_, err := l.renderSettings(l.marking(s, []*manifests.Key{key}))
	switch text := manifests.TextAt(value); {
	case err != nil && word.MatchString(text) && text != unseenText && key.In == nil: // The chart takes some words, and no others.
		facts.words = appendNew(facts.words, slices.DeleteFunc(append(slices.Clone(key.Examples), key.Default), manifests.IsEmpty)...)
		key.Enum = facts.words
		return !slices.ContainsFunc(key.Enum, func(other manifests.Value) bool { return !word.MatchString(manifests.TextAt(other)) })
	case slices.Contains(smallCount, value) || word.MatchString(text) && strings.Contains(l.source.templates, strconv.Quote(text)):
		facts.words = append(facts.words, value)
		return true
	}
	return false
}

// leftMarks returns the keys whose marks are in a model, since it has no way to refer to them there.
func (l *learner) leftMarks(model []*manifests.Object) (faults []error) {
	for _, o := range model {
		l.terms.Visit(o.Content, nil, func(_ manifests.Path, value manifests.Value) {
			switch value.(type) {
			case string, int64:
				for _, part := range l.marks.in(value) {
					faults = append(faults, &manifests.KeyError{Key: part.key.Root(), Reason: notUnderstood})
				}
			}
		})
	}
	return faults
}

// unseenKeys returns a fault for each key of which nothing has been learned: no mark of it was seen, and either the chart fails with
// that mark, or the key is a list of which no item is known.
func (l *learner) unseenKeys(set *manifests.Set, examples []example) (faults []error) {
	used := set.UsedKeys()
	for _, key := range l.keys {
		isEmptyList := key.Shape == manifests.Sequence && key.Item.Examples == nil
		breaks := slices.ContainsFunc(examples, func(e example) bool {
			return e.flipped == key && e.states[key].isMarked && l.fails(e.settings) && l.checkOf(e.settings) == "" && !l.fails(examples[e.base].settings)
		})
		switch {
		case isEmptyList && (breaks || !used.Has(key)):
			faults = append(faults, &manifests.KeyError{Key: key, Reason: "no values file has an item of it, so it is not known what the chart does with one"})
		case !used.Has(key) && key.In == nil && l.mattersInAFile(key):
			faults = append(faults, &manifests.KeyError{Key: key, Reason: "it matters only together with a key that is left out"})
		case key.Enum != nil: // The chart fails with its mark, and its words have shown what it does.
		case breaks && !used.Has(key), l.refusesMark(key, examples):
			faults = append(faults, &manifests.KeyError{Key: key, Reason: notUnderstood})
		}
	}
	return faults
}

// mattersInAFile reports whether a values file, with the keys that are left out, gives other objects without a key.
func (l *learner) mattersInAFile(key *manifests.Key) bool {
	return slices.ContainsFunc(l.files, func(f *file) bool {
		rest := without(f.values, key.Path)
		_, err := l.objects(markedRelease, rest)
		return err == nil && l.changes(f.values, rest) != nil
	})
}

// refusesMark reports whether the chart fails each time that a key has its mark.
func (l *learner) refusesMark(key *manifests.Key, examples []example) bool {
	withMark := slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return !e.states[key].isMarked })
	return len(withMark) > 0 && !slices.ContainsFunc(withMark, func(e example) bool { return !l.fails(e.settings) })
}

// findEnums notes the keys for which the chart takes the words that it compares them with, and no other text.
func (l *learner) findEnums(examples []example) {
	for _, key := range fieldsOf(l.keys) {
		values := slices.DeleteFunc(append(slices.Clone(key.Examples), key.Default), manifests.IsEmpty)
		areWords := len(values) > 0 && !slices.ContainsFunc(values, func(value manifests.Value) bool { return !l.isWord(key, value) })
		if key.Shape == manifests.Text && areWords && l.refusesMark(key, examples) {
			key.Enum = slices.Clone(l.facts[key].words)
		}
		if key.Enum != nil && key.CanBeEmpty {
			key.Enum = appendNew(key.Enum, "")
		}
	}
}
