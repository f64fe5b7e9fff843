package chart

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// facts is what is known of a key besides its description.
type facts struct {
	// marked has its value with marks. If a loop reads its items' fields, more follow, each without one of those.
	marked []state
	// words are the values that the chart compares it with, or looks for among its items.
	words     []manifests.Value
	isExposed bool
}

var credential = regexp.MustCompile(`(?i)(password|passwd|pass|token|secret|credentials?|` + keyName + `)$`)

const keyName = `(?:api|access|private|secret|license|encryption)[-_]?key`

// newKey describes the key at a path, by what the chart and the files have there.
func (l *learner) newKey(path manifests.Path, isExposed bool) *manifests.Key {
	key := &manifests.Key{Path: path, Default: lookUp(l.source.defaults, path), Comment: l.source.comments[strings.Join(path, ".")]}
	for _, file := range l.files {
		if value := lookUp(file.values, path); value != nil {
			key.Examples = appendNew(key.Examples, value)
		}
	}
	all := append(slices.Clone(key.Examples), key.Default)
	isCredential := credential.MatchString(path[len(path)-1])
	key.Shape = shapeOf(all)
	if isCredential && slices.ContainsFunc(all, isNumericPassword) {
		key.Shape = manifests.Text
	}
	describeItems(key, all)
	switch text := manifests.TextAt(key.Default); {
	case key.Shape == manifests.Dictionary:
		key.Default, _ = withoutNulls(manifests.AsMap(key.Default), nil)
	// Such a default is no value that the builders could use. They get what the chart makes of it.
	case strings.Contains(text, "{{") || isCredential && text != "",
		key.Shape != manifests.Text && shapeOf([]manifests.Value{key.Default}) != key.Shape, key.Shape == manifests.Text && manifests.IsEmpty(key.Default):
		key.Default = nil
	}
	key.CanBeEmpty = key.Shape == manifests.Text && key.Default != nil && slices.Contains(key.Examples, "")
	l.facts[key] = &facts{marked: []state{{l.marks.mark(key, nil), true}}, isExposed: isExposed}
	isTexts := key.Shape == manifests.Sequence && key.Item.Shape == manifests.Text
	if (key.Shape == manifests.Text || isTexts) && !isCredential {
		l.facts[key].words = l.source.wordsFor(path)
	}
	return key
}

// partsOf returns the keys one level below a path that a file sets, or that are exposed.
func (l *learner) partsOf(path manifests.Path, isExposed bool) (keys []*manifests.Key) {
	names := manifests.Map{}
	for _, file := range l.files {
		maps.Copy(names, manifests.AsMap(lookUp(manifests.Map{"": file.values}, manifests.Path{""}.With(path...))))
	}
	if isExposed {
		maps.Copy(names, manifests.AsMap(lookUp(l.source.defaults, path)))
	}
	exposed := sets.New[string]()
	for _, other := range l.exposed {
		if len(other) > len(path) && slices.Equal(other[:len(path)], path) {
			if names[other[len(path)]] = true; len(other) == len(path)+1 {
				exposed.Insert(other[len(path)])
			}
		}
	}
	for _, name := range sortedNames(names) {
		keys = append(keys, l.newKey(path.With(name), isExposed || exposed.Has(name)))
	}
	return keys
}

// add takes keys into the spec. A map is one key if the chart takes it as a whole, and else each of its entries is.
func (l *learner) add(keys []*manifests.Key) {
	for len(keys) > 0 {
		l.keys = append(l.keys, keys...)
		for _, key := range keys { // One at a time, so that each run makes the same marks.
			l.chooseLastNewline(key)
		}
		findings := inParallel(keys, l.probe)
		var next []*manifests.Key
		for i, key := range keys {
			var retried *manifests.Key
			if findings[i] == needsEntries && key.Entries == nil {
				retried = l.withEntries(key)
			}
			if retried != nil {
				l.keys = slices.DeleteFunc(l.keys, func(other *manifests.Key) bool { return other == key })
				next = slices.Concat(next, []*manifests.Key{retried}, retried.Entries)
			} else if findings[i] != isWhole {
				next = append(next, l.remove(key, "")...)
			}
		}
		keys = next
	}
	slices.SortFunc(l.keys, func(a, b *manifests.Key) int { return slices.Compare(a.Path, b.Path) })
}

// remove leaves a key out. It returns the parts to try in its place, if it has any. An entry takes its map along.
func (l *learner) remove(key *manifests.Key, reason string) (parts []*manifests.Key) {
	key = cmp.Or(key.In, key)
	if !slices.Contains(l.keys, key) {
		return nil
	}
	if key.Shape == manifests.Dictionary {
		parts = l.partsOf(key.Path, l.facts[key].isExposed)
	}
	if parts == nil && (key.Shape != manifests.Dictionary || l.facts[key].isExposed) {
		name := key.Path[len(key.Path)-1]
		places := l.placesOf(key)
		l.omissions = append(l.omissions, omission{key.String(), key, places})
		key.ReachesSecret = l.reachesSecret(key, places)
		key.LeftOut = cmp.Or(reason, notUnderstood)
		key.IsSecret = key.IsSecret || key.Shape == manifests.Text && credential.MatchString(name) && !isReferenceName(name)
	}
	l.keys = slices.DeleteFunc(l.keys, func(other *manifests.Key) bool { return other == key || other.In == key })
	return parts
}

// reachesSecret is false for a key that has only words of the chart, which are no secrets.
func (l *learner) reachesSecret(key *manifests.Key, places []place) bool {
	isWordOfChart := key.Shape == manifests.Text && !slices.ContainsFunc(key.Examples, func(value manifests.Value) bool { return !l.isWord(key, value) })
	return !isWordOfChart && slices.ContainsFunc(places, func(p place) bool { return p.object.GroupVersionKind().Kind == "Secret" })
}

const notUnderstood = "the chart does more with it than to copy it or to test it"

// usesOf returns some of the files that set a key, or else contexts in which it may matter.
func (l *learner) usesOf(key *manifests.Key) (all []settings) {
	const maxFiles = 3
	for _, file := range l.files {
		if lookUp(file.values, key.Path) != nil && len(all) < maxFiles {
			all = append(all, l.ofFile(file.values))
		}
	}
	if all == nil {
		return []settings{l.ofFile(nil), l.allOn()}
	}
	return all
}

// finding is what a probe shows of a key.
type finding int

const (
	isWhole finding = iota // the chart copies it, or loops over it
	needsEntries
	needsParts
)

func (l *learner) probe(key *manifests.Key) finding {
	if !key.IsCollection() {
		return isWhole
	}
	var isUsed, readsFields, hasFailed bool
	uses := l.usesOf(key)
	for _, s := range uses {
		marked, err := l.renderSettings(s.with(key, l.facts[key].marked[0]))
		hasFailed = hasFailed || err != nil
		for _, o := range marked.abstract {
			l.terms.Visit(o.Content, nil, func(_ manifests.Path, value manifests.Value) {
				if read := manifests.KeyOf(value); read != nil && read.Root() == key {
					isUsed, readsFields = true, readsFields || read.Parent != nil && read.Parent.Shape == manifests.Group
				}
			})
		}
	}
	if readsFields {
		for _, field := range optionalFields(key) {
			l.facts[key].marked = append(l.facts[key].marked, state{l.marks.mark(key, field), true})
		}
	}
	mayBeWhole := isUsed || key.Shape == manifests.Sequence || manifests.IsEmpty(key.Default) && key.Entries == nil
	isUnexplained := func(s settings) bool { return !l.marksExplain(s, []*manifests.Key{key}) }
	switch {
	case mayBeWhole && !slices.ContainsFunc(uses, isUnexplained):
		return isWhole
	case isUsed || hasFailed:
		return needsEntries
	}
	return needsParts
}

// optionalFields returns those in a key's items that may be absent or off.
func optionalFields(key *manifests.Key) (fields []*manifests.Key) {
	if key.Item != nil {
		return optionalFields(key.Item)
	}
	for _, field := range key.Fields {
		if fields = append(fields, optionalFields(field)...); field.IsOptional || field.Shape == manifests.Switch {
			fields = append(fields, field)
		}
	}
	return fields
}

// placesOf returns what changes with a key.
func (l *learner) placesOf(key *manifests.Key) (places []place) {
	for _, s := range l.usesOf(key) {
		other := state{}
		if s.states[key].value == nil {
			other = l.facts[key].marked[0]
		}
		places = append(places, l.changes(s.values(), s.with(key, other).values())...)
	}
	return places
}

// findMorePlaces tries each key that is left out in all parts of the chart. A file that sets it may have turned some of them off.
func (l *learner) findMorePlaces(covering []settings) {
	for i, o := range l.omissions {
		if o.key == l.unsetKey || len(o.key.Examples) == 0 {
			continue
		}
		found := inParallel(covering, func(s settings) []place {
			before, beforeErr := l.objects(markedRelease, s.values())
			after, err := l.objects(markedRelease, merged(s.values(), nested(o.key.Path, o.key.Examples[0])))
			if beforeErr != nil || err != nil {
				return nil
			}
			return differences(before.actual, after.actual)
		})
		l.omissions[i].places = append(o.places, slices.Concat(found...)...)
		o.key.ReachesSecret = l.reachesSecret(o.key, l.omissions[i].places)
	}
}

// changes returns the places at which the chart gives something else for two sets of values. If it refuses only one of them,
// each object of the other counts.
func (l *learner) changes(a, b manifests.Map) []place {
	first, _ := l.objects(markedRelease, a)
	second, _ := l.objects(markedRelease, b)
	return differences(first.actual, second.actual)
}

// replaceNulls takes them out of a file, since a spec has none. Where one unsets a default, an empty value may do the same.
func (l *learner) replaceNulls(file *file) {
	given := file.values
	var nulls []manifests.Path
	file.values, nulls = withoutNulls(given, nil)
	for _, path := range nulls {
		standard := lookUp(l.source.defaults, path)
		if standard == nil || l.changes(given, merged(given, nested(path, standard))) == nil {
			continue
		}
		empty := map[manifests.Shape]manifests.Value{manifests.Text: "", manifests.Number: int64(0), manifests.Switch: false, manifests.Sequence: manifests.List{}}[shapeOf([]manifests.Value{standard})]
		if empty != nil && l.changes(given, merged(given, nested(path, empty))) == nil {
			file.values = merged(file.values, nested(path, empty))
			continue
		}
		file.nulls = append(file.nulls, path)
		l.omissions = append(l.omissions, omission{strings.Join(path, ".") + ": null", l.unsetKey, l.changes(given, merged(given, nested(path, standard)))})
	}
}

// newUnsetKey returns the field in which a sample lists the defaults that its file removes, so that the CRD refuses it.
func newUnsetKey() *manifests.Key {
	key := &manifests.Key{Path: manifests.Path{"unsetDefaults"}, Shape: manifests.Sequence, LeftOut: "a spec cannot unset a default",
		Comment: "The values that a values file sets to null"}
	describeItems(key, nil)
	return key
}
