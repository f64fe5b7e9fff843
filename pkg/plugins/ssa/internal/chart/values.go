package chart

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/yamldoc"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

func readValues(path string) (manifests.Map, error) {
	text, err := manifests.ReadFile(path)
	if err != nil {
		return nil, err
	}
	values, _, err := parseValues(text)
	return values, err
}

// parseValues merges the documents of a file, as Helm does. The tree is the last one's, and gives the comments.
func parseValues(text manifests.Source) (manifests.Map, *yamlv3.Node, error) {
	values, tree := manifests.Map{}, &yamlv3.Node{}
	for _, document := range yamldoc.Split([]byte(text.Text)) {
		var decoded manifests.Value
		data, err := yaml.YAMLToJSON(document)
		if err == nil {
			err = utiljson.Unmarshal(data, &decoded)
		}
		if err != nil {
			return nil, tree, fmt.Errorf("%s: not valid YAML: %w", text.Name, err)
		} else if decoded != nil && manifests.AsMap(decoded) == nil {
			return nil, tree, fmt.Errorf("%s: values must be a map of keys, and this is not one", text.Name)
		} else if strings.ContainsFunc(string(data), manifests.IsReserved) {
			return nil, tree, fmt.Errorf("%s: it has a character that Unicode keeps for private use", text.Name)
		}
		if root := (yamlv3.Node{}); decoded != nil && yamlv3.Unmarshal(document, &root) == nil {
			values, tree = merged(values, manifests.AsMap(decoded)), root.Content[0]
		}
	}
	return values, tree, nil
}

// merged lays one map over another, and changes neither.
func merged(below, over manifests.Map) manifests.Map {
	result := manifests.Map{}
	maps.Copy(result, below)
	for name, value := range over {
		if manifests.AsMap(value) != nil && manifests.AsMap(result[name]) != nil {
			value = merged(manifests.AsMap(result[name]), manifests.AsMap(value))
		}
		result[name] = value
	}
	return result
}

// nested returns a map that has a value at a path.
func nested(path manifests.Path, value manifests.Value) manifests.Map {
	for _, name := range slices.Backward(path) {
		value = manifests.Map{name: value}
	}
	return manifests.AsMap(value)
}

// lookUp is At for maps alone, in which a name may be a number.
func lookUp(values manifests.Map, path manifests.Path) (value manifests.Value) {
	for _, name := range path {
		value = values[name]
		values = manifests.AsMap(value)
	}
	return value
}

// withoutNulls returns a copy that lacks them, and the paths at which maps had them.
func withoutNulls(values manifests.Map, path manifests.Path) (rest manifests.Map, nulls []manifests.Path) {
	rest = manifests.Map{}
	for _, name := range sortedNames(values) {
		switch value := values[name].(type) {
		case nil:
			nulls = append(nulls, path.With(name))
		case manifests.Map:
			inner, more := withoutNulls(value, path.With(name))
			rest[name], nulls = inner, append(nulls, more...)
		default:
			rest[name] = value
		}
	}
	return rest, nulls
}

func sortedNames(fields manifests.Map) []string { return slices.Sorted(maps.Keys(fields)) }

func appendNew(values []manifests.Value, more ...manifests.Value) []manifests.Value {
	for _, value := range more {
		if !slices.ContainsFunc(values, func(other manifests.Value) bool { return reflect.DeepEqual(value, other) }) {
			values = append(values, value)
		}
	}
	return values
}

// shapeOf goes by the first example that says something. Numbers among texts are texts, as for 1 and "10%".
func shapeOf(examples []manifests.Value) manifests.Shape {
	shape := manifests.Text
	for _, example := range examples {
		switch example := example.(type) {
		case manifests.Map:
			return manifests.Dictionary
		case manifests.List:
			return manifests.Sequence
		case bool:
			shape = manifests.Switch
		case int64:
			shape = manifests.Number
		case float64:
			return manifests.Text
		case string:
			if example != "" {
				return manifests.Text
			}
		}
	}
	return shape
}

// describeItems gives a key the keys of its parts, by what its examples have.
func describeItems(key *manifests.Key, examples []manifests.Value) {
	part := func(name string, examples []manifests.Value) *manifests.Key {
		part := &manifests.Key{Path: key.Path.With(name), Parent: key, Shape: shapeOf(examples), Examples: examples}
		if part.Shape == manifests.Dictionary {
			part.Shape = manifests.Group
		}
		describeItems(part, examples)
		return part
	}
	var items []manifests.Value
	byName := map[string][]manifests.Value{}
	for _, example := range examples {
		items = append(items, manifests.AsList(example)...)
		for _, name := range sortedNames(manifests.AsMap(example)) {
			if value := manifests.AsMap(example)[name]; value != nil {
				items, byName[name] = append(items, value), append(byName[name], value)
			}
		}
	}
	switch key.Shape {
	case manifests.Sequence:
		key.Item = part("*", items)
	case manifests.Dictionary:
		key.Name, key.Item = part("*name", nil), part("*", items)
		if key.Item.Shape == manifests.Switch || key.Item.Shape == manifests.Number { // The next one may well be a text.
			key.Item.Shape = manifests.Text
		}
	case manifests.Group:
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			field := part(name, byName[name])
			field.IsOptional = len(byName[name]) < len(examples) || slices.ContainsFunc(byName[name], manifests.IsEmpty)
			key.Fields = append(key.Fields, field)
		}
	}
}
