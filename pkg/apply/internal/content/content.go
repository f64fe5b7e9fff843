// Package content reads and compares decoded JSON, as unstructured.Unstructured holds it.
package content

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// The shapes of decoded JSON.
type (
	Value = any
	Map   = map[string]Value
	List  = []Value
)

// Of returns an object's content. For an unstructured object it makes no copy.
func Of(obj runtime.Object) (Map, error) {
	return runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
}

// OfStrings returns the content of labels or annotations.
func OfStrings(values map[string]string) Map {
	fields := Map{}
	for key, text := range values {
		fields[key] = text
	}
	return fields
}

// AsMap returns nil for a value of another shape.
func AsMap(v Value) Map {
	m, _ := v.(Map)
	return m
}

// AsList returns nil for a value of another shape.
func AsList(v Value) List {
	list, _ := v.(List)
	return list
}

// Field returns the value at a path of names, or nil.
func Field(v Value, names ...string) Value {
	for _, name := range names {
		v = AsMap(v)[name]
	}
	return v
}

// At returns the value at a path of managedFields, or nil.
func At(v Value, path fieldpath.Path) Value {
	for _, element := range path {
		if element.FieldName != nil {
			v = AsMap(v)[*element.FieldName]
		} else if i := Index(AsList(v), element); i >= 0 {
			v = AsList(v)[i]
		} else {
			return nil
		}
	}
	return v
}

// Without returns a copy of an object that lacks the fields and items at some paths.
func Without(obj Map, paths ...fieldpath.Path) Map {
	var remove func(v Value, path fieldpath.Path) Value
	remove = func(v Value, path fieldpath.Path) Value {
		members, items := AsMap(v), AsList(v)
		switch name, i := path[0].FieldName, Index(items, path[0]); {
		case name != nil && len(path) == 1:
			delete(members, *name)
		case name != nil && members[*name] != nil:
			members[*name] = remove(members[*name], path[1:])
		case i >= 0 && len(path) == 1:
			return slices.Delete(items, i, i+1)
		case i >= 0:
			items[i] = remove(items[i], path[1:])
		}
		return v
	}
	obj = runtime.DeepCopyJSON(obj)
	for _, path := range paths {
		remove(obj, path)
	}
	return obj
}

// Index finds the item that a path element stands for, or returns -1.
// An item may lack a part of its key, such as a port's protocol, which the server then defaults.
func Index(items List, element fieldpath.PathElement) int {
	if element.Index != nil && *element.Index < len(items) {
		return *element.Index
	}
	if i := slices.IndexFunc(items, func(item Value) bool { return Selects(element, item, nil) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(items, func(item Value) bool { return Selects(element, item, &fieldpath.Set{}) })
}

// Selects reports whether a path element stands for a list item. If there is a set of the
// item's applied fields, a key field that is in neither it nor the item was defaulted.
func Selects(element fieldpath.PathElement, item Value, applied *fieldpath.Set) bool {
	if element.Key == nil {
		return element.Value != nil && Equal((*element.Value).Unstructured(), item)
	}
	for _, key := range *element.Key {
		given, isGiven := AsMap(item)[key.Name]
		isDefaulted := !isGiven && applied != nil && !applied.Members.Has(fieldpath.PathElement{FieldName: &key.Name}) &&
			(key.Name != "protocol" || key.Value.Unstructured() == "TCP") // one number may serve two protocols
		if !isDefaulted && !Equal(key.Value.Unstructured(), given) {
			return false
		}
	}
	return true
}

// IsZero reports whether a Go type with omitempty would leave v out.
func IsZero(v Value) bool {
	switch v := v.(type) {
	case Map:
		return len(v) == 0
	case List:
		return len(v) == 0
	}
	return v == nil || v == "" || v == false || v == int64(0) || v == float64(0)
}

// Equal takes an absent value for zero, since a typed object does not tell them apart.
func Equal(a, b Value) bool {
	if a == nil || b == nil {
		return IsZero(a) && IsZero(b)
	}
	return value.Equals(value.NewValueInterface(a), value.NewValueInterface(b))
}

// Contains reports whether whole has all that part has, whatever members the server has added to its maps.
func Contains(whole, part Value) bool {
	switch part := part.(type) {
	case Map:
		for name, member := range part {
			if !Contains(Field(whole, name), member) {
				return false
			}
		}
		return true
	case List:
		return slices.EqualFunc(AsList(whole), part, Contains)
	}
	return Equal(whole, part)
}

// DropNestedKinds removes apiVersion and kind from an object's claim templates, so that two reads of it compare equal.
// The server sends those fields in JSON, and not in protobuf.
func DropNestedKinds(obj Map) {
	for _, claim := range AsList(Field(obj, "spec", "volumeClaimTemplates")) {
		delete(AsMap(claim), "apiVersion")
		delete(AsMap(claim), "kind")
	}
}

// Or returns a value, or another one if that is nil.
func Or(v, other Value) Value {
	if v == nil {
		return other
	}
	return v
}
