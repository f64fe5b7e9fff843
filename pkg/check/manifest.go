package check

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

// object is a Kubernetes object in a manifest.
type object struct {
	file string
	node *yaml.Node
	gvk  schema.GroupVersionKind
}

// keyedList is a list whose items the server tells apart by some of their fields or, with no keys, by value.
type keyedList struct {
	name  string
	items []*yaml.Node
	keys  []listKey
}

type listKey struct{ name, fallback string }

func (r *run) readObject(file string, node *yaml.Node) {
	apiVersion, kind := text(get(node, "apiVersion")), text(get(node, "kind"))
	members := items(get(node, "items"))
	if is(node, yaml.SequenceNode) && len(items(node)) > 0 && get(items(node)[0], "apiVersion") != nil {
		members, kind = items(node), "List"
	}
	if members != nil && strings.HasSuffix(kind, "List") {
		for _, member := range members {
			if get(member, "kind") == nil && kind != "List" { // as the server leaves out in a typed list
				r.addObject(&object{file, member, schema.FromAPIVersionAndKind(apiVersion, strings.TrimSuffix(kind, "List"))})
			} else {
				r.readObject(file, member)
			}
		}
	} else if apiVersion == "" || kind == "" {
		r.Summary.NotKubernetes++
	} else {
		r.addObject(&object{file, node, schema.FromAPIVersionAndKind(apiVersion, kind)})
	}
}

func (r *run) addObject(obj *object) {
	r.Summary.Objects++
	if obj.gvk.Group == "apiextensions.k8s.io" && obj.gvk.Kind == "CustomResourceDefinition" {
		r.readCRD(obj)
	} else if !isBuiltin(obj.gvk) && r.schemas[obj.gvk] == nil {
		r.waiting = append(r.waiting, obj)
		return
	}
	r.checkObject(obj)
}

func (r *run) checkObject(obj *object) {
	w := &walker{}
	r.each(obj.file, func(rule *Rule, report *reporter) {
		if rule.object != nil {
			rule.object(report, obj)
		}
		if rule.mapping != nil || rule.keyedList != nil {
			w.reporters = append(w.reporters, report)
		}
	})
	var root smd.TypeRef
	w.schema, root = r.schemas.lookUp(obj.gvk)
	w.walk("", obj.node, root)
}

// walker goes through an object beside its schema, for as far as there is one.
type walker struct {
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
	if list.ElementRelationship != smd.Associative {
		return
	}
	keyed := keyedList{name: name}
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
