package chart

import (
	"maps"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// This file finds the texts that must not be empty, since the builders would then give other objects than the chart.

// limitEmptyTexts finds the keys for which the chart tells an empty text from none, as a spec cannot.
func (l *learner) limitEmptyTexts(s settings) {
	keys := slices.DeleteFunc(fieldsOf(l.keys), func(key *manifests.Key) bool {
		isKnown := key.Limits.MinLength != nil || lookUp(l.source.defaults, key.Path) == "" || slices.Contains(key.Examples, "")
		return key.Shape != manifests.Text || key.Default != nil || key.IsSecret || isKnown || !s.states[key].isMarked
	})
	// One key at a time, since the chart may require another.
	differs := inParallel(keys, func(key *manifests.Key) bool {
		empty, err := l.renderSettings(s.with(key, state{value: ""}))
		unset, _ := l.renderSettings(s.with(key, state{})) // One that fails has no objects.
		return err == nil && differences(empty.actual, unset.actual) != nil
	})
	for i, key := range keys {
		if differs[i] {
			key.Limits.MinLength = new(int64(1))
		}
	}
}

// limitEmptyFields tries the texts that each example of an item has, since the model has never seen them empty.
func (l *learner) limitEmptyFields(model []*manifests.Object, s settings) {
	var fields []*manifests.Key
	for _, key := range l.keys {
		if s.states[key].isMarked {
			fields = append(fields, requiredTexts(key)...)
		}
	}
	isCovered := inParallel(fields, func(field *manifests.Key) bool {
		key := field.Root()
		return l.isCovered(model, s.with(key, state{emptied(s.states[key].value, field.Path[len(key.Path):]), true}))
	})
	for i, field := range fields {
		if !isCovered[i] {
			field.Limits.MinLength = new(int64(1))
		}
	}
}

func requiredTexts(key *manifests.Key) (fields []*manifests.Key) {
	if key.Item != nil {
		return requiredTexts(key.Item)
	}
	for _, field := range key.Fields {
		fields = append(fields, requiredTexts(field)...)
		if field.Shape == manifests.Text && !field.IsOptional && field.Limits.MinLength == nil && !slices.Contains(field.Examples, "") {
			fields = append(fields, field)
		}
	}
	return fields
}

// emptied returns a copy of a value with an empty text at a path, in which * stands for each item.
func emptied(value manifests.Value, path manifests.Path) manifests.Value {
	if len(path) == 0 {
		return ""
	}
	if list := slices.Clone(manifests.AsList(value)); list != nil {
		for i, item := range list {
			list[i] = emptied(item, path[1:])
		}
		return list
	}
	fields := maps.Clone(manifests.AsMap(value))
	for name, member := range fields {
		if path[0] == name || path[0] == "*" {
			fields[name] = emptied(member, path[1:])
		}
	}
	return fields
}
