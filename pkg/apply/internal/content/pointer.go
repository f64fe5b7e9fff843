package content

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// Pointer leads to a field, by names and by the indexes or names of items.
type Pointer []string

var unescaper = strings.NewReplacer("~1", "/", "~0", "~")

// ParsePointer reads a JSON pointer, such as /spec/selector.
func ParsePointer(text string) (Pointer, error) {
	steps, isPointer := strings.CutPrefix(text, "/")
	pointer := Pointer(strings.Split(steps, "/"))
	if !isPointer || slices.Contains(pointer, "") {
		return nil, fmt.Errorf("%q is not a JSON pointer, such as /spec/selector", text)
	}
	for i, step := range pointer {
		pointer[i] = unescaper.Replace(step)
	}
	return pointer, nil
}

// Resolve returns the path that a pointer has in the first of some objects that has each list on the way, or nil if none has an item.
// An item that has a name of its own is then known by that, since it may stand elsewhere in another of the objects.
func (p Pointer) Resolve(objects ...Map) (path fieldpath.Path) {
	for _, step := range p {
		element, isList, isFound := fieldpath.PathElement{FieldName: &step}, false, false
		for _, obj := range objects {
			if items := AsList(At(obj, path)); items != nil && !isFound {
				isList = true
				element, isFound = findItem(items, step)
			}
		}
		if isList && !isFound {
			return nil
		}
		path = append(path, element)
	}
	return path
}

func findItem(items List, step string) (element fieldpath.PathElement, isFound bool) {
	i, err := strconv.Atoi(step)
	if err != nil {
		i = slices.IndexFunc(items, func(item Value) bool { return Field(item, "name") == step })
	}
	if i < 0 || i >= len(items) {
		return element, false
	}
	name, hasName := Field(items[i], "name").(string)
	others := slices.Concat(items[:i], items[i+1:])
	if hasName && !slices.ContainsFunc(others, func(item Value) bool { return Field(item, "name") == name }) {
		return fieldpath.PathElement{Key: fieldpath.KeyByFields("name", name)}, true
	}
	return fieldpath.PathElement{Index: &i}, true
}
