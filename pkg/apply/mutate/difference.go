package mutate

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// difference is what a function did to an object, in the terms of an apply.
type difference struct {
	// desired has the fields that the applier owns, and those that were changed, less those that were removed.
	desired content.Map
	changes []setValue
	// removed are the outermost removed fields of which the applier, or a former manager, owns a part.
	removed *fieldpath.Set
	// defaults are the outermost removed fields that nobody owns.
	defaults []fieldpath.Path
	// removals are the values of removed, and resets are other managers' fields that go all the same: those
	// that were set to zero by name, and those that would keep a part of what was removed.
	removals []setValue
	resets   []fieldpath.Path
	// hasDuplicates is true if two items of a list have one key, before or after. An apply has no meaning then.
	hasDuplicates bool
}

// setValue is a value that was set. Its before is nil for a new one.
type setValue struct {
	path          string
	before, after content.Value
}

// differenceOf compares two contents of an object. It leaves out the changes that have no effect.
func differenceOf(
	entries managedfields.Entries, us managedfields.Applier, isFormer func(managedfields.Entry) bool,
	before, after content.Map, hasNoEffect func(setValue) bool, isField func(fieldpath.Path) bool,
) difference {
	own, others := entries.Split(us)
	all := owners{own: own, program: own, others: &fieldpath.Set{}, anyone: own.Union(others)}
	for _, entry := range entries {
		if isFormer(entry) {
			all.program = all.program.Union(entry.Fields)
		} else if !us.Wrote(entry.ManagedFieldsEntry) {
			all.others = all.others.Union(entry.Fields)
		}
	}
	c := &comparison{difference: difference{removed: &fieldpath.Set{}}, hasNoEffect: hasNoEffect, isField: isField}
	c.desired = c.fields(nil, before, after, all)
	return c.difference
}

// owners are the fields below some path: the applier's, those and the former managers', the other managers', and everyone's.
type owners struct{ own, program, others, anyone *fieldpath.Set }

func (o owners) below(element fieldpath.PathElement) owners {
	return owners{o.own.WithPrefix(element), o.program.WithPrefix(element), o.others.WithPrefix(element), o.anyone.WithPrefix(element)}
}

type comparison struct {
	difference
	hasNoEffect func(setValue) bool
	// isField tells a field of a built-in struct from a key of a map.
	isField func(fieldpath.Path) bool
	// isReplaced is true below a struct that the function has assigned whole.
	isReplaced bool
	// emptied counts the structs that have lost their last field. What holds such a struct has to be stated too.
	emptied int
}

func (c *comparison) note(path fieldpath.Path, before, after content.Value) {
	if set := (setValue{path.String(), before, after}); !reflect.DeepEqual(before, after) && !c.hasNoEffect(set) {
		c.changes = append(c.changes, set)
	}
}

// noteDefaults is for a value in which no field has an owner of its own.
func (c *comparison) noteDefaults(path fieldpath.Path, before, after content.Value) {
	if before != nil && after == nil && *path[0].FieldName == "spec" {
		c.defaults = append(c.defaults, path)
	} else if content.AsMap(after) != nil {
		for name, value := range content.AsMap(before) {
			c.noteDefaults(append(path.Copy(), fieldpath.PathElement{FieldName: &name}), value, content.AsMap(after)[name])
		}
	}
}

// member returns what to state of a field or an item, or nil.
func (c *comparison) member(path fieldpath.Path, element fieldpath.PathElement, before, after content.Value, o owners) content.Value {
	path = append(path.Copy(), element)
	below := o.below(element)
	changes, emptied, stated := len(c.changes), c.emptied, after
	if name := path.String(); after == nil && (name == ".metadata.annotations" || name == ".metadata.labels") {
		c.fields(path, content.AsMap(before), nil, below) // Each key goes by itself, since the server may put one back.
		return nil
	}
	switch isWhole := below.anyone.Empty() && path.String() != ".metadata"; {
	case after == nil:
		c.noteRemoval(path, before, o)
	case !isWhole && (hasDuplicates(content.AsList(before), below.anyone) || hasDuplicates(content.AsList(after), below.anyone)):
		c.hasDuplicates = true
		c.note(path, before, after)
	case !isWhole && content.AsMap(before) != nil && content.AsMap(after) != nil:
		removals := c.removed.Size()
		stated = c.fields(path, content.AsMap(before), content.AsMap(after), below)
		if len(content.AsMap(after)) == 0 && c.removed.Size() > removals { // Otherwise the struct would be removed with its last field.
			c.emptied++
		}
	case !isWhole && content.AsList(before) != nil && content.AsList(after) != nil:
		stated = c.items(path, content.AsList(before), content.AsList(after), below)
	default:
		if c.note(path, before, after); len(c.changes) > changes {
			c.noteDefaults(path, before, after)
		}
	}
	if len(c.changes) == changes && c.emptied == emptied && !managedfields.Mentions(o.own, element) {
		return nil
	}
	return stated
}

func (c *comparison) noteRemoval(path fieldpath.Path, before content.Value, o owners) {
	element, removal := path[len(path)-1], setValue{path: path.String(), before: before}
	isScalar := content.AsMap(before) == nil && content.AsList(before) == nil
	switch {
	case before == nil || c.hasNoEffect(removal):
	case managedfields.Mentions(o.program, element):
		c.removed.Insert(path)
		c.removals = append(c.removals, removal)
		c.resets = append(c.resets, o.bareItems(path)...)
	case !managedfields.Mentions(o.anyone, element):
		c.noteDefaults(path, before, nil)
	case isScalar && !c.isReplaced && c.isField(path):
		c.resets, c.removals = append(c.resets, path), append(c.removals, removal)
	}
}

// bareItems returns the program's items, at or below the end of a path, of which others own nothing but the key.
// Such an item would stay when the program removes it, as an env var without a value.
func (o owners) bareItems(path fieldpath.Path) (items []fieldpath.Path) {
	element := path[len(path)-1]
	if !managedfields.Mentions(o.program, element) || !managedfields.Mentions(o.others, element) {
		return nil
	}
	below := o.below(element)
	if element.Key != nil {
		key := &fieldpath.Set{}
		for _, part := range *element.Key {
			key.Insert(fieldpath.MakePathOrDie(part.Name))
		}
		if below.others.Difference(key).Empty() {
			return []fieldpath.Path{path}
		}
	}
	for _, inner := range managedfields.ElementsOf(below.others) {
		items = append(items, below.bareItems(append(path.Copy(), inner))...)
	}
	return items
}

func hasDuplicates(items content.List, fields *fieldpath.Set) bool {
	elements := managedfields.ElementsOf(fields)
	if len(elements) == 0 || elements[0].Key == nil {
		return false
	}
	keys := sets.New[string]()
	for _, item := range items {
		var key []content.Value
		for _, part := range *elements[0].Key {
			key = append(key, cmp.Or(content.Field(item, part.Name), content.Value(map[string]string{"protocol": "TCP"}[part.Name])))
		}
		keys.Insert(fmt.Sprint(key))
	}
	return keys.Len() < len(items)
}

func (c *comparison) fields(path fieldpath.Path, before, after content.Map, o owners) content.Map {
	// A function that assigns a whole struct also removes the server's defaults from it. One that assigns a field does not.
	defer func(wasReplaced bool) { c.isReplaced = wasReplaced }(c.isReplaced)
	for name := range before {
		element := fieldpath.PathElement{FieldName: &name}
		isOthers := managedfields.Mentions(o.anyone, element) && !managedfields.Mentions(o.program, element)
		c.isReplaced = c.isReplaced || len(path) > 0 && after[name] == nil && !isOthers
	}
	stated := content.Map{}
	for name, value := range before {
		if _, stays := after[name]; !stays {
			c.member(path, fieldpath.PathElement{FieldName: &name}, value, nil, o)
		}
	}
	// The server would restore a pod's service account from the deprecated field, whoever owns that.
	field := func(name string) fieldpath.Path { return append(path.Copy(), fieldpath.PathElement{FieldName: &name}) }
	if before["serviceAccount"] != nil && after["serviceAccount"] == nil && c.removed.Has(field("serviceAccountName")) {
		c.resets = append(c.resets, field("serviceAccount"))
	}
	for name, value := range after {
		if value := c.member(path, fieldpath.PathElement{FieldName: &name}, before[name], value, o); value != nil {
			stated[name] = value
		}
	}
	return stated
}

// items compares a keyed list. An apply orders only the items that it names, so it names all of the program's, and those
// of someone else's that the function has moved past another.
func (c *comparison) items(path fieldpath.Path, before, after content.List, o owners) content.List {
	elements, stated := managedfields.ElementsOf(o.anyone), make(content.List, len(after))
	isMatched := make([]bool, len(after))
	var unowned content.List
	var order []int
	for _, item := range before {
		e := slices.IndexFunc(elements, func(element fieldpath.PathElement) bool { return content.Selects(element, item, nil) })
		if e < 0 {
			unowned = append(unowned, item)
			continue
		}
		element := elements[e]
		elements = slices.Delete(elements, e, e+1)
		i := content.Index(after, element)
		if i < 0 {
			c.member(path, element, item, nil, o)
			continue
		}
		isMatched[i], stated[i] = true, c.member(path, element, item, withKey(after[i], element), o)
		order = append(order, i)
		if isProgram := managedfields.Mentions(o.program, element); isProgram || stated[i] != nil {
			stated[i] = withKey(stated[i], element)
		}
	}
	for i, item := range after {
		if !isMatched[i] && !slices.ContainsFunc(unowned, func(other content.Value) bool { return reflect.DeepEqual(item, other) }) {
			stated[i] = item
			c.note(path, nil, item)
		}
	}
	if !slices.IsSorted(order) {
		c.note(path, before, after)
		for at, i := range order {
			hasMoved := slices.Max(order[:at+1]) != i || slices.Min(order[at:]) != i
			if hasMoved && stated[i] == nil {
				stated[i] = after[i]
			}
		}
	}
	return slices.DeleteFunc(stated, func(item content.Value) bool { return item == nil })
}

// withKey returns an item that has at least what identifies it.
func withKey(item content.Value, element fieldpath.PathElement) content.Value {
	if element.Key == nil {
		return (*element.Value).Unstructured()
	}
	fields := content.Map{}
	for _, key := range *element.Key {
		fields[key.Name] = key.Value.Unstructured()
	}
	maps.Copy(fields, content.AsMap(item))
	return fields
}
