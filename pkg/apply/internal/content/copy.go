package content

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Copy sets the field at a path to the value that it has in another object, and makes what is on the way to it.
func Copy(to, from Value, path fieldpath.Path) Value {
	if len(path) == 0 {
		return runtime.DeepCopyJSONValue(from)
	}
	source := At(from, path[:1])
	if source == nil {
		return to
	} else if name := path[0].FieldName; name != nil {
		members := AsMap(to)
		if members == nil {
			members = Map{}
		}
		members[*name] = Copy(members[*name], source, path[1:])
		return members
	}
	items, i := AsList(to), Index(AsList(to), path[0])
	if i < 0 {
		keys := Map{}
		for _, key := range ptr.Deref(path[0].Key, nil) {
			keys[key.Name] = Field(source, key.Name)
		}
		items, i = append(items, keys), len(items)
	}
	items[i] = Copy(items[i], source, path[1:])
	return items
}

// Extract returns the fields of an object that are in a set. The items of a list keep their order.
func Extract(from Value, fields *fieldpath.Set) Value {
	if fields.Empty() {
		return runtime.DeepCopyJSONValue(from)
	}
	var elements []fieldpath.PathElement
	fields.Iterate(func(path fieldpath.Path) { elements = append(elements, path[0]) })
	if items := AsList(from); items != nil {
		extracted := List{}
		for _, item := range items {
			if i := slices.IndexFunc(elements, func(element fieldpath.PathElement) bool { return Selects(element, item, nil) }); i >= 0 {
				part := Extract(item, fields.WithPrefix(elements[i]))
				for _, key := range ptr.Deref(elements[i].Key, nil) {
					AsMap(part)[key.Name] = Field(item, key.Name)
				}
				extracted = append(extracted, part)
			}
		}
		return extracted
	}
	extracted := Map{}
	for name, member := range AsMap(from) {
		if element := (fieldpath.PathElement{FieldName: &name}); slices.ContainsFunc(elements, element.Equals) {
			extracted[name] = Extract(member, fields.WithPrefix(element))
		}
	}
	return extracted
}
