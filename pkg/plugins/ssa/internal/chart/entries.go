package chart

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// A chart may copy a map whole, as into a configuration file, and also read a port or a switch from it. The map is then one
// field that takes any key. What is read from it is learned as further keys, its entries.

// withEntries returns such a key in the place of a map, or nil if the templates name nothing inside it.
func (l *learner) withEntries(plain *manifests.Key) *manifests.Key {
	paths := l.namedInside(plain)
	if plain.Shape != manifests.Dictionary || paths == nil {
		return nil
	}
	key := l.newKey(plain.Path, l.facts[plain].isExposed)
	for _, path := range paths {
		entry := l.newKey(path, false)
		if entry.IsCollection() {
			return nil
		}
		entry.In = key
		key.Entries = append(key.Entries, entry)
	}
	for i, example := range key.Examples {
		key.Examples[i] = withoutEntries(key, example)
	}
	return key
}

// namedInside returns the values in a map that a template may read: those with a whole path in it, and those with their last name.
func (l *learner) namedInside(key *manifests.Key) (paths []manifests.Path) {
	known := manifests.AsMap(key.Default)
	for _, example := range key.Examples {
		known = merged(known, manifests.AsMap(example))
	}
	reference := regexp.MustCompile(`[Vv]alues\.` + regexp.QuoteMeta(key.String()) + `\.([\w.]*\w)`)
	for _, match := range reference.FindAllStringSubmatch(l.source.templates, -1) {
		known = merged(nested(strings.Split(match[1], "."), ""), known)
	}
	var walk func(fields manifests.Map, path manifests.Path)
	walk = func(fields manifests.Map, path manifests.Path) {
		for _, name := range sortedNames(fields) {
			if inner := manifests.AsMap(fields[name]); inner != nil {
				walk(inner, path.With(name))
			} else if l.source.names.Has(name) {
				paths = append(paths, path.With(name))
			}
		}
	}
	walk(known, key.Path)
	return paths
}

// withoutEntries returns the rest of a value of a key, since each entry has a state of its own.
func withoutEntries(key *manifests.Key, value manifests.Value) manifests.Value {
	for _, entry := range key.Entries {
		if fields := manifests.AsMap(value); fields != nil {
			value = without(fields, entry.Path[len(key.Path):])
		}
	}
	return value
}

func without(fields manifests.Map, path manifests.Path) manifests.Map {
	fields = maps.Clone(fields)
	if len(path) == 1 {
		delete(fields, path[0])
	} else if inner := manifests.AsMap(fields[path[0]]); inner != nil {
		fields[path[0]] = without(inner, path[1:])
	}
	return fields
}

// given returns what settings say of a key, with its entries, and without its default.
func (s settings) given(key *manifests.Key) manifests.Value {
	value := s.states[key].value
	for _, entry := range key.Entries {
		if own := s.states[entry].value; own != nil {
			value = merged(manifests.AsMap(value), nested(entry.Path[len(key.Path):], own))
		}
	}
	return value
}

// fieldsOf returns the keys that are fields of the spec.
func fieldsOf(keys []*manifests.Key) []*manifests.Key {
	return slices.DeleteFunc(slices.Clone(keys), func(key *manifests.Key) bool { return key.In != nil })
}
