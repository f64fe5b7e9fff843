package chart

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// observation is what one rendering has at some place. Its value is nil if that is nothing.
type observation struct {
	sample int
	inputs *manifests.Inputs
	value  manifests.Value
}

func (o observation) with(value manifests.Value) observation {
	o.value = value
	return o
}

func samplesOf(all []observation) samples {
	set := noSamples()
	for _, o := range all {
		set.add(o.sample)
	}
	return set
}

// partition returns the observations whose values pass a test, and the others.
func partition(all []observation, passes func(observation) bool) (yes, no []observation) {
	for _, o := range all {
		if passes(o) {
			yes = append(yes, o)
		} else {
			no = append(no, o)
		}
	}
	return yes, no
}

func each(all []observation, change func(manifests.Value) manifests.Value) []observation {
	changed := make([]observation, len(all))
	for i, o := range all {
		changed[i] = o.with(change(o.value))
	}
	return changed
}

// merger makes one value of what many renderings have at a place.
type merger struct {
	conditions
	terms *manifests.Terms
	// choices are the terms that were needed so far. The same one tends to be needed again, as for a release's full name.
	choices   *[]string
	isBuiltin bool
}

// objects returns the model of some renderings, each of whose values is a list of objects.
func (m merger) objects(all []observation, isBuiltin func(*manifests.Object) bool) (model []*manifests.Object) {
	byOrigin := map[string][]observation{}
	firsts := map[string]*manifests.Object{}
	var origins []string
	for i, o := range all {
		for _, item := range manifests.AsList(o.value) {
			object := item.(*manifests.Object)
			origin := fmt.Sprint(object.Template(), object.GroupVersionKind(), object.Hook, object.Each)
			if byOrigin[origin] == nil {
				byOrigin[origin], firsts[origin], origins = each(all, func(manifests.Value) manifests.Value { return manifests.List{} }), object, append(origins, origin)
			}
			byOrigin[origin][i].value = append(manifests.AsList(byOrigin[origin][i].value), object.Content)
		}
	}
	for _, origin := range origins {
		m.isBuiltin = isBuiltin(firsts[origin])
		model = append(model, m.objectsLike(firsts[origin], byOrigin[origin])...)
	}
	return model
}

// objectsLike returns the model of the objects of one kind from one template.
func (m merger) objectsLike(first *manifests.Object, all []observation) (model []*manifests.Object) {
	if first.Each != nil {
		all, _ = partition(all, func(o observation) bool { return !manifests.IsEmpty(o.inputs.Value(first.Each)) })
		for i, o := range all {
			all[i].inputs = o.inputs.Items(first.Each)[0]
		}
		m.conditions = m.with(testsOf(first.Each.Item, nil), all)
	}
	for _, slot := range align(all) {
		object := first.WithContent(manifests.AsMap(m.merge(slot, "")))
		object.When = m.find(samplesOf(slot), samplesOf(all).except(samplesOf(slot)))
		model = append(model, object)
	}
	return model
}

// merge takes the name of the field too, since some are the same empty as absent.
func (m merger) merge(all []observation, field string) manifests.Value {
	if !slices.ContainsFunc(all, func(o observation) bool { return !reflect.DeepEqual(o.value, all[0].value) }) {
		return all[0].value
	}
	present, absent := partition(all, func(o observation) bool { return o.value != nil })
	sort := sortOf(present[0].value)
	same, others := partition(present, func(o observation) bool {
		return sortOf(o.value) == sort && (manifests.IsStringMap(field) || manifests.CopyIn(o.value) == manifests.CopyIn(present[0].value))
	})
	mayBeEmpty := others == nil && (m.isBuiltin && (sort == reflect.Slice || sort == reflect.Map && manifests.IsStringMap(field)) ||
		sort == reflect.Map && (field == "labels" || field == "annotations" || m.isBuiltin && field == "metadata"))
	switch {
	case absent != nil && !mayBeEmpty:
		return choice(m.find(samplesOf(present), samplesOf(absent)), m.merge(present, field), nil)
	case others != nil:
		if manifests.CopyIn(others[0].value) != nil {
			same, others = others, same
		}
		return choice(m.find(samplesOf(same), samplesOf(others)), m.merge(same, field), m.merge(others, field))
	case sort == reflect.Map:
		return m.mergeMaps(all)
	case sort == reflect.Slice:
		return m.mergeLists(all)
	}
	return m.mergeScalars(all)
}

// sortOf has one for all scalars.
func sortOf(value manifests.Value) reflect.Kind {
	if kind := reflect.TypeOf(value).Kind(); kind == reflect.Map || kind == reflect.Slice {
		return kind
	}
	return reflect.String
}

func choice(when manifests.Condition, then, otherwise manifests.Value) manifests.Value {
	if when == nil {
		return then
	}
	return &manifests.Choice{When: when, Then: then, Else: otherwise}
}

func (m merger) mergeMaps(all []observation) manifests.Map {
	result := manifests.Map{}
	for _, o := range all {
		maps.Copy(result, manifests.AsMap(o.value))
	}
	for _, name := range sortedNames(result) {
		members := each(all, func(fields manifests.Value) manifests.Value { return manifests.AsMap(fields)[name] })
		if manifests.IsEachName(name) {
			present, _ := partition(members, func(o observation) bool { return o.value != nil })
			loop, when := m.mergeItem(present, all)
			result[name] = choice(when, loop, nil)
		} else {
			result[name] = m.merge(members, name)
		}
	}
	return result
}

// mergeItem returns one item of a list, or one loop, and when it is there.
func (m merger) mergeItem(present, all []observation) (manifests.Value, manifests.Condition) {
	loop, isLoop := present[0].value.(*manifests.Each)
	if !isLoop {
		return m.merge(present, ""), m.find(samplesOf(present), samplesOf(all).except(samplesOf(present)))
	}
	// A loop over nothing needs no condition.
	withItems, _ := partition(all, func(o observation) bool { return !manifests.IsEmpty(o.inputs.Value(loop.Of)) })
	when := m.find(samplesOf(present), samplesOf(withItems).except(samplesOf(present)))
	var bodies []observation
	for _, o := range present {
		if body, items := o.value.(*manifests.Each).Body, o.inputs.Items(loop.Of); body != nil && items != nil {
			bodies = append(bodies, observation{o.sample, items[0], body})
		}
	}
	if loop.Body == nil || bodies == nil {
		return loop, when
	}
	m.conditions = m.with(testsOf(loop.Of.Item, nil), bodies)
	return &manifests.Each{Of: loop.Of, Body: m.merge(bodies, "")}, when
}

func (m merger) mergeLists(all []observation) manifests.List {
	result := manifests.List{}
	isOpen := false // The last item is a Choice that more may join.
	for _, slot := range align(all) {
		item, when := m.mergeItem(slot, all)
		var last *manifests.Choice
		if len(result) > 0 {
			last, _ = result[len(result)-1].(*manifests.Choice)
		}
		switch items, own := itemsOf(item), samplesOf(slot); {
		case when == nil:
			result, isOpen = append(result, items...), false
		case isOpen && last.Else == nil && manifests.Signature(last.When) == manifests.Signature(when):
			last.Then = slices.Concat(manifests.AsList(last.Then), items)
		case isOpen && isOpposite(last.When, own, all):
			last.Else = slices.Concat(manifests.AsList(last.Else), items)
		default:
			result, isOpen = append(result, &manifests.Choice{When: when, Then: items}), true
		}
	}
	return result
}

// isOpposite reports whether some samples are exactly those for which a condition does not hold.
func isOpposite(condition manifests.Condition, some samples, all []observation) bool {
	return !slices.ContainsFunc(all, func(o observation) bool { return o.inputs.Holds(condition) == some.has(o.sample) })
}

// itemsOf returns an item as a list, since a Choice in a list is one between lists.
func itemsOf(item manifests.Value) manifests.List {
	if c, isChoice := item.(*manifests.Choice); isChoice {
		return manifests.List{&manifests.Choice{When: c.When, Then: itemsOf(c.Then), Else: itemsOf(c.Else)}}
	} else if item == nil {
		return nil
	}
	return manifests.List{item}
}

// testsOf returns the questions that a template may ask of a key, which it is known to compare with some words.
func testsOf(key *manifests.Key, words []manifests.Value) (tests []manifests.Test) {
	for _, field := range key.Fields {
		tests = append(tests, testsOf(field, nil)...)
	}
	operator := manifests.Equals
	if key.Shape == manifests.Sequence {
		operator = manifests.HasItem
	}
	for _, word := range words {
		tests = append(tests, manifests.Test{Operator: operator, Key: key, Operand: word})
	}
	tests = append(tests, manifests.Test{Key: key})
	if key.Parent == nil && key.In == nil && key.Default == nil && (key.Shape == manifests.Switch || key.Shape == manifests.Number) {
		tests = append(tests, manifests.Test{Operator: manifests.IsSet, Key: key})
	}
	return tests
}
