package check

import (
	"iter"

	"go.yaml.in/yaml/v3"
)

// These take nil and nodes of the wrong kind, for which they return nothing.

func resolved(node *yaml.Node) *yaml.Node {
	if node != nil && node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func is(node *yaml.Node, kind yaml.Kind) bool { return node != nil && resolved(node).Kind == kind }

func items(node *yaml.Node) []*yaml.Node {
	if !is(node, yaml.SequenceNode) {
		return nil
	}
	return resolved(node).Content
}

func text(node *yaml.Node) string {
	if !is(node, yaml.ScalarNode) || resolved(node).Tag == "!!null" {
		return ""
	}
	return resolved(node).Value
}

// entries yields a mapping's own keys and values, then those that it merges with "<<" and does not override.
func entries(node *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		if !is(node, yaml.MappingNode) {
			return
		}
		content := resolved(node).Content
		var merged []*yaml.Node
		for i := 0; i < len(content); i += 2 {
			if content[i].Tag == "!!merge" {
				merged = append(append(merged, content[i+1]), items(content[i+1])...)
			} else if !yield(content[i], content[i+1]) {
				return
			}
		}
		if merged == nil {
			return
		}
		seen := map[string]bool{}
		for i := 0; i < len(content); i += 2 {
			seen[text(content[i])] = true
		}
		for _, source := range merged {
			for key, value := range entries(source) {
				if !seen[text(key)] && !yield(key, value) {
					return
				}
				seen[text(key)] = true
			}
		}
	}
}

// entry returns the key and the value at the end of a path of keys.
func entry(node *yaml.Node, path ...string) (key, value *yaml.Node) {
	for key, value := range entries(node) {
		if text(key) != path[0] {
			continue
		}
		if len(path) > 1 {
			return entry(value, path[1:]...)
		}
		return key, value
	}
	return nil, nil
}

func get(node *yaml.Node, path ...string) *yaml.Node {
	_, value := entry(node, path...)
	return value
}

func texts(node *yaml.Node) []string {
	var all []string
	for _, item := range items(node) {
		all = append(all, text(item))
	}
	return all
}
