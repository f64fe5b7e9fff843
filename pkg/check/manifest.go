package check

import (
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
	smd "sigs.k8s.io/structured-merge-diff/v6/schema"
)

// object is a Kubernetes object in a manifest.
type object struct {
	file    string
	node    *yaml.Node
	gvk     schema.GroupVersionKind
	isPatch bool
}

func (o *object) is(group, kind string) bool { return o.gvk.Group == group && o.gvk.Kind == kind }

func (o *object) isCRD() bool { return o.is("apiextensions.k8s.io", "CustomResourceDefinition") }

// objectsIn returns the object at a node, or those of a list, and counts what is neither.
func objectsIn(in *source, node *yaml.Node) (objects []*object, others int) {
	apiVersion, kind := text(get(node, "apiVersion")), text(get(node, "kind"))
	members := items(get(node, "items"))
	if is(node, yaml.SequenceNode) && len(items(node)) > 0 && get(items(node)[0], "apiVersion") != nil {
		members, kind = items(node), "List"
	}
	if members == nil || !strings.HasSuffix(kind, "List") {
		if apiVersion == "" || kind == "" {
			return nil, 1
		}
		return []*object{{in.name, node, schema.FromAPIVersionAndKind(apiVersion, kind), in.isPatch}}, 0
	}
	for _, member := range members {
		if get(member, "kind") == nil && kind != "List" { // as the server leaves out in a typed list
			gvk := schema.FromAPIVersionAndKind(apiVersion, strings.TrimSuffix(kind, "List"))
			objects = append(objects, &object{in.name, member, gvk, in.isPatch})
		} else {
			inner, count := objectsIn(in, member)
			objects, others = append(objects, inner...), others+count
		}
	}
	return objects, others
}

// waitingDocument holds a custom resource that was checked with no schema. If its CRD comes later, it is
// parsed again, since the trees of a large bundle do not fit in memory.
type waitingDocument struct {
	in *source
	document
}

func (r *run) readObjects(in *source, doc document, root *yaml.Node) {
	objects, others := objectsIn(in, root)
	r.Summary.Objects, r.Summary.NotKubernetes = r.Summary.Objects+len(objects), r.Summary.NotKubernetes+others
	for _, obj := range objects {
		r.sources[in.name] = in
		if obj.isPatch {
			r.Summary.Patches++
		} else if obj.isCRD() {
			in.crdFields += r.readCRD(obj)
		}
	}
	for _, obj := range objects {
		r.checkObject(obj)
		if !obj.isCRD() && !isBuiltin(obj.gvk) && r.schemas[obj.gvk] == nil {
			// A list waits once for all its items of a kind.
			if last := r.waiting[obj.gvk]; len(last) == 0 || &last[len(last)-1].text[0] != &doc.text[0] {
				r.waiting[obj.gvk] = append(last, waitingDocument{in, doc})
			}
		}
	}
}

func (r *run) checkWaiting() {
	for gvk := range r.schemas {
		for _, waiting := range r.waiting[gvk] {
			roots, _ := waiting.parse() // as it did before
			for _, root := range roots {
				objects, _ := objectsIn(waiting.in, root)
				for _, obj := range objects {
					if obj.gvk == gvk {
						r.checkObject(obj)
					}
				}
			}
		}
	}
}

func (r *run) checkObject(obj *object) {
	w := &walker{object: obj}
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
