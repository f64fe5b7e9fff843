package manifests

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Decoded JSON.
type (
	Value = any
	Map   = map[string]Value
	List  = []Value
)

// In a text, these stand for the parent's name and namespace. Unicode keeps them for such use, and no input may have them.
const (
	ParentName      = "\uFDD0"
	ParentNamespace = "\uFDD1"
)

// Display returns a text as messages and PROJECT show it.
func Display(text string) string {
	return strings.NewReplacer(ParentName, "<name>", ParentNamespace, "<namespace>").Replace(text)
}

// Path leads to a value, by keys and by the indexes of items.
type Path []string

// With returns a longer path.
func (p Path) With(elements ...string) Path { return slices.Concat(p, elements) }

func (p Path) String() string {
	var text strings.Builder
	for _, element := range p {
		if isIndex(element) {
			text.WriteString("[" + element + "]")
		} else {
			text.WriteString("." + element)
		}
	}
	return Display(strings.TrimPrefix(text.String(), "."))
}

// Field returns the name of the last field, or of one that many levels above it. Indexes do not count.
func (p Path) Field(above int) string {
	if names := slices.DeleteFunc(slices.Clone(p), isIndex); above < len(names) {
		return names[len(names)-1-above]
	}
	return ""
}

func isIndex(element string) bool {
	_, err := strconv.Atoi(element)
	return err == nil
}

// At returns the value at a path, or nil.
func At(value Value, path ...string) Value {
	for _, element := range path {
		if i, err := strconv.Atoi(element); err == nil && i >= 0 && i < len(AsList(value)) {
			value = AsList(value)[i]
		} else {
			value = AsMap(value)[element]
		}
	}
	return value
}

// AsMap returns nil for another sort of value.
func AsMap(value Value) Map {
	fields, _ := value.(Map)
	return fields
}

// AsList returns nil for another sort of value.
func AsList(value Value) List {
	items, _ := value.(List)
	return items
}

// TextAt returns the string at a path, or nothing.
func TextAt(value Value, path ...string) string {
	text, _ := At(value, path...).(string)
	return text
}

func textsAt(value Value, path ...string) (texts []string) {
	for _, item := range AsList(At(value, path...)) {
		texts = append(texts, TextAt(item))
	}
	return texts
}

// Walk visits a value and all that it holds, in a fixed order.
func Walk(value Value, path Path, visit func(Path, Value)) {
	visit(path, value)
	for _, key := range slices.Sorted(maps.Keys(AsMap(value))) {
		Walk(AsMap(value)[key], path.With(key), visit)
	}
	for i, item := range AsList(value) {
		Walk(item, path.With(strconv.Itoa(i)), visit)
	}
}

// mapTexts returns a copy with each string and each key changed. A key has the path of its map.
func mapTexts(value Value, path Path, change func(path Path, text string, isKey bool) string) Value {
	switch value := value.(type) {
	case string:
		return change(path, value, false)
	case Map:
		changed := Map{}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			changed[change(path, key, true)] = mapTexts(value[key], path.With(key), change)
		}
		return changed
	case List:
		changed := make(List, len(value))
		for i, item := range value {
			changed[i] = mapTexts(item, path.With(strconv.Itoa(i)), change)
		}
		return changed
	}
	return value
}
