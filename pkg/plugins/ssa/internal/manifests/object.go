package manifests

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	metadataField    = "metadata"
	specField        = "spec"
	nameField        = "name"
	namespaceField   = "namespace"
	labelsField      = "labels"
	annotationsField = "annotations"
)

// Object is one manifest.
type Object struct {
	Content      Map
	IsNamespaced bool
	// Plural is known only if its CRD is among the manifests.
	Plural string
	// ReplicasField is the field of the spec for a count that the manifest does not state.
	ReplicasField string

	// These are for an object of a chart, whose Content depends on the spec.
	When Condition
	Hook Hook
	// Each is the key for each of whose items there is one such object, or nil.
	Each *Key
	// TODOs say what the builder lacks.
	TODOs []string
	// Examples are what it is with some values, and NeedsSecrets is true if its pods may use one that is no child.
	Examples      []*Object
	NeedsSecrets  bool
	hasFoldedData bool

	document
	within Path // its place in a List
	label  string
}

// document is where an object comes from.
type document struct {
	file  string
	first int // line
	tree  *yaml.Node
}

// GroupVersionKind returns the object's kind.
func (o *Object) GroupVersionKind() schema.GroupVersionKind {
	return schema.FromAPIVersionAndKind(TextAt(o.Content, "apiVersion"), TextAt(o.Content, "kind"))
}

// Name returns the object's name.
func (o *Object) Name() string { return TextAt(o.Content, metadataField, nameField) }

// HasName reports whether the object has a name, or has it with some values.
func (o *Object) HasName(name string) bool {
	return o.Name() == name || slices.ContainsFunc(o.Examples, func(example *Object) bool { return example.Name() == name })
}

// Example returns the object as it is with a chart's defaults, or else with the first values that give it.
func (o *Object) Example() *Object {
	if o.Examples == nil {
		return o
	}
	return o.Examples[0]
}

// Namespace returns the object's namespace.
func (o *Object) Namespace() string { return TextAt(o.Content, metadataField, namespaceField) }

// is takes kinds with their group, such as Deployment.apps.
func (o *Object) is(kinds ...string) bool {
	return slices.Contains(kinds, o.GroupVersionKind().GroupKind().String())
}

func (o *Object) annotations() Map { return AsMap(At(o.Content, metadataField, annotationsField)) }

// Describe starts a message with the file, the line and the object. The line is that of the path, as far as it leads.
func (o *Object) Describe(path Path, format string, args ...any) string {
	where := strings.TrimSpace(o.label + " " + path.String())
	if o.tree == nil {
		return fmt.Sprintf("%s: %s: %s", o.file, where, Display(fmt.Sprintf(format, args...)))
	}
	line, node := 1, o.tree
	for _, element := range o.within.With(path...) {
		i, err := strconv.Atoi(element)
		if node.Kind == yaml.MappingNode {
			for i = 0; i < len(node.Content) && node.Content[i].Value != element; i += 2 {
			}
		} else if err != nil {
			break
		}
		if i < 0 || i >= len(node.Content) {
			break
		}
		if line = node.Content[i].Line; node.Kind == yaml.MappingNode {
			i++
		}
		node = node.Content[i]
	}
	if len(o.within)+len(path) == 0 {
		line = max(line, node.Line)
	}
	return fmt.Sprintf("%s:%d: %s: %s", o.file, o.first+line-1, where, Display(fmt.Sprintf(format, args...)))
}

// Errorf is Describe for a fault.
func (o *Object) Errorf(path Path, format string, args ...any) error {
	return fmt.Errorf("%s", o.Describe(path, format, args...))
}
