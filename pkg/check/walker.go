package check

import (
	"fmt"

	"go.yaml.in/yaml/v3"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

// keyedList is a list whose items the server tells apart by some of their fields or, with no keys, by value.
type keyedList struct {
	of    *object
	name  string
	items []*yaml.Node
	keys  []listKey
}

type listKey struct{ name, fallback string }

// walker goes through an object beside its schema, for as far as there is one.
type walker struct {
	object    *object
	schema    *smd.Schema
	reporters []*reporter
}

func (w *walker) walk(name string, node *yaml.Node, ref smd.TypeRef) {
	if is(node, yaml.ScalarNode) {
		return
	}
	atom, _ := w.schema.Resolve(ref)
	if is(node, yaml.SequenceNode) {
		var element smd.TypeRef
		if atom.List != nil {
			element = atom.List.ElementType
			w.visitList(name, node, atom.List)
		}
		for _, item := range items(node) {
			w.walk(name, item, element)
		}
		return
	}
	for _, report := range w.reporters {
		if report.rule.mapping != nil {
			report.rule.mapping(report, resolved(node))
		}
	}
	for key, value := range entries(node) {
		var member smd.TypeRef
		if atom.Map != nil {
			member = atom.Map.ElementType
			if field, ok := atom.FindField(text(key)); ok {
				member = field.Type
			}
		}
		w.walk(text(key), value, member)
	}
}

func (w *walker) visitList(name string, node *yaml.Node, list *smd.List) {
	// A patch's items are merged into others, which may have what they lack.
	if list.ElementRelationship != smd.Associative || w.object.isPatch {
		return
	}
	keyed := keyedList{of: w.object, name: name}
	for _, item := range items(node) {
		if get(item, "$patch") == nil { // which is an instruction to kustomize
			keyed.items = append(keyed.items, item)
		}
	}
	element, _ := w.schema.Resolve(list.ElementType)
	for _, keyName := range list.Keys {
		key := listKey{name: keyName}
		if element.Map != nil {
			if field, _ := element.FindField(keyName); field.Default != nil {
				key.fallback = fmt.Sprint(field.Default)
			}
		}
		keyed.keys = append(keyed.keys, key)
	}
	for _, report := range w.reporters {
		if report.rule.keyedList != nil {
			report.rule.keyedList(report, keyed)
		}
	}
}
