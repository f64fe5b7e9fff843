package override

import (
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// field is a member of a map, at any depth of an object.
type field struct {
	name  string
	value content.Value
	// in is the name of the map that has it, or of the list that this map is an item of.
	in string
	// path names the items of a list by their names, so it stays the same when they move. item is the path of the innermost one.
	path, item string
}

// hasFreeName is true for a key that a user chooses, such as a label's, which means nothing to Kubernetes whatever it spells.
func (f field) hasFreeName(c Child) bool {
	isData := f.in == "data" || f.in == "binaryData" || f.in == "stringData"
	return f.in == "labels" || f.in == "annotations" || f.in == "matchLabels" || f.in == "nodeSelector" || isData && c.isBuiltin()
}

// fieldsOf returns all fields of an object in a fixed order, and the paths of all items.
func fieldsOf(obj content.Map) (fields []field, items []string) {
	var walk func(outer field)
	walk = func(outer field) {
		members := content.AsMap(outer.value)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			inner := field{name: name, value: members[name], in: outer.name, path: strings.TrimPrefix(outer.path+"."+name, "."), item: outer.item}
			fields = append(fields, inner)
			walk(inner)
		}
		for i, item := range content.AsList(outer.value) {
			name, hasName := content.Field(item, "name").(string)
			if !hasName {
				name = strconv.Itoa(i)
			}
			path := outer.path + "[" + name + "]"
			items = append(items, path)
			walk(field{name: outer.name, value: item, path: path, item: path})
		}
	}
	walk(field{value: obj})
	return fields, items
}

// finding is a protected part of an object.
type finding struct {
	field
	requires Allowance
	// mayBecome is nil unless some other values are as good.
	mayBecome func(old, value content.Value) bool
}

func (f finding) isKeptBy(other field) bool {
	if f.path != other.path {
		return false
	}
	return reflect.DeepEqual(f.value, other.value) || f.mayBecome != nil && f.mayBecome(f.value, other.value)
}
