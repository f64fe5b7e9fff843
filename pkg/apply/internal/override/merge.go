package override

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// This file does not use the package strategicpatch's merge. That puts a new container first, where it would count as the main one.
// It also knows a port by its number alone, and mixes a probe with one of another sort.

const directive = "$patch"

var otherDirective = regexp.MustCompile(`^\$(retainKeys|setElementOrder/|deleteFromPrimitiveList/)`)

// mergeMap returns nil for a map that the patch deletes. It may change base. field is the name of the map, or of the list that it is in.
func mergeMap(base, patch content.Map, field string, fields mapSchema) (content.Map, error) {
	switch patch[directive] {
	case nil:
	case "delete":
		return nil, nil
	case "replace":
		base = nil
	default:
		return nil, fmt.Errorf("%s must be delete or replace", directive)
	}
	if base == nil {
		base = content.Map{}
	}
	dropAlternatives(base, patch, field)
	for _, name := range slices.Sorted(maps.Keys(patch)) { // The order decides which of two faults is reported.
		if otherDirective.MatchString(name) {
			return nil, fmt.Errorf("%s is not supported; use %s, or a JSON patch", name, directive)
		}
		merged, err := mergeMember(base[name], patch[name], name, fields)
		if err != nil {
			return nil, err
		}
		base[name] = merged
		if merged == nil || name == directive {
			delete(base, name)
		}
	}
	return base, nil
}

func mergeMember(base, patch content.Value, name string, fields mapSchema) (content.Value, error) {
	switch patch := patch.(type) {
	case content.List:
		return mergeList(content.AsList(base), patch, name, fields.list(name))
	case content.Map:
		merged, err := mergeMap(content.AsMap(base), patch, name, fields.member(name))
		if merged == nil {
			return nil, err
		}
		return merged, nil
	}
	return patch, nil
}

func isReplaceDirective(item content.Value) bool {
	return len(content.AsMap(item)) == 1 && content.Field(item, directive) == "replace"
}

// mergeList puts new items last.
func mergeList(base, patch content.List, name string, list listSchema) (content.List, error) {
	hasNoName := func(item content.Value) bool { return content.Field(item, "name") == nil }
	if list.isGuessed && !slices.ContainsFunc(patch, hasNoName) {
		list.keys = content.Map{"name": nil}
	}
	isMerged := list.keys != nil || list.isSet
	if !isMerged || base == nil || slices.ContainsFunc(patch, isReplaceDirective) {
		base = content.List{}
	}
	for _, item := range patch {
		var err error
		switch members := content.AsMap(item); {
		case isReplaceDirective(item):
		case list.isSet && slices.ContainsFunc(base, func(other content.Value) bool { return content.Equal(item, other) }):
		case members == nil:
			base = append(base, item)
		default:
			base, err = mergeItem(base, members, name, list)
		}
		if err != nil {
			return nil, err
		}
	}
	return base, nil
}

func mergeItem(base content.List, patch content.Map, name string, list listSchema) (content.List, error) {
	for _, key := range slices.Sorted(maps.Keys(list.keys)) {
		if keyOf(patch, key) == nil && list.keys[key] == nil {
			return nil, fmt.Errorf("an item of %s lacks %s, by which that list is merged", name, key)
		}
	}
	i := slices.IndexFunc(base, func(other content.Value) bool { return isSameItem(patch, content.AsMap(other), list.keys) })
	var old content.Map
	if i >= 0 {
		old = content.AsMap(base[i])
	}
	merged, err := mergeMap(old, patch, name, list.item)
	switch {
	case err != nil:
		return nil, err
	case merged == nil && list.keys == nil:
		return nil, fmt.Errorf("%s has no merge key, so no item of it can be deleted; state the whole list", name)
	case merged == nil && i < 0:
		return base, nil
	case merged == nil:
		return slices.Delete(base, i, i+1), nil
	case i < 0:
		return append(base, merged), nil
	}
	base[i] = merged
	return base, nil
}

func keyOf(item content.Map, key string) content.Value {
	return content.Field(item, strings.Fields(key)...)
}

func isSameItem(a, b, keys content.Map) bool {
	for key, byDefault := range keys {
		if !content.Equal(content.Or(keyOf(a, key), byDefault), content.Or(keyOf(b, key), byDefault)) {
			return false
		}
	}
	return keys != nil
}

// dropAlternatives removes the members of a map that exclude one which the patch sets.
func dropAlternatives(base, patch content.Map, field string) {
	for name, value := range patch {
		if value != nil && name != directive && typed.IsAlternative(field, name) {
			maps.DeleteFunc(base, func(other string, _ content.Value) bool { return other != name && typed.IsAlternative(field, other) })
		}
	}
	isStrategy := field == "strategy" || field == "updateStrategy"
	if isStrategy && patch["type"] != nil && patch["type"] != "RollingUpdate" {
		delete(base, "rollingUpdate")
	}
}
