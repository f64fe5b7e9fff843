package override

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// A patch is judged by the object that comes of it, and never by its text. protected.go lists what is looked for.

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
}

func (f finding) isSameAs(other finding) bool {
	return f.path == other.path && reflect.DeepEqual(f.value, other.value)
}

// checkChild refuses a child that no patch may touch.
func checkChild(c Child, allowed Allowance) error {
	required := c.Requires | protectedGroups[c.GVK.Group]
	if !allowed.Has(required) {
		return fmt.Errorf("it changes this %s, %s", c.GVK.Kind, allowed.explain(required))
	}
	return nil
}

// checkFields refuses a change that gives the object a right, or takes a restriction from it.
func checkFields(c Child, before, after content.Map, allowed Allowance) error {
	oldFields, _ := fieldsOf(before)
	newFields, newItems := fieldsOf(after)

	oldGrants := grantsOf(c, oldFields)
	for _, grant := range grantsOf(c, newFields) {
		if !allowed.Has(grant.requires) && !slices.ContainsFunc(oldGrants, grant.isSameAs) {
			return fmt.Errorf("it sets %s, %s", grant.path, allowed.explain(grant.requires))
		}
	}
	newRestrictions := find(c, newFields, restrictions)
	for _, restriction := range find(c, oldFields, restrictions) {
		isItemRemoved := restriction.item != "" && !slices.Contains(newItems, restriction.item)
		if !allowed.Has(restriction.requires) && !isItemRemoved && !slices.ContainsFunc(newRestrictions, restriction.isSameAs) {
			return fmt.Errorf("it changes or removes %s, %s", restriction.path, allowed.explain(restriction.requires))
		}
	}
	return checkReferences(c, oldFields, newFields, allowed)
}

func grantsOf(c Child, fields []field) []finding {
	return append(find(c, fields, grants), powerfulContainers(fields)...)
}

func find(c Child, fields []field, rules []rule) (found []finding) {
	for _, f := range fields {
		for _, r := range rules {
			isNamed := r.names == nil || slices.Contains(r.names, f.name) && !f.hasFreeName(c)
			if isNamed && (r.when == nil || r.when(c, f)) {
				found = append(found, finding{f, r.requires})
			}
		}
	}
	return found
}
