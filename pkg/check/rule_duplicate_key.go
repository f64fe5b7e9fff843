package check

import (
	"cmp"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

var duplicateKey = &Rule{
	Name:     "duplicate-key",
	Severity: Error,
	Summary:  "two items of a keyed list, or two entries of a map, have the same key",
	keyedList: func(report *reporter, list keyedList) {
		lineOf := map[string]int{}
		for _, item := range list.items {
			key := list.keyOf(item)
			if line, seen := lineOf[key]; seen && key != "" {
				report.node(item, fmt.Sprintf("%s has %s on line %d already, so an apply is refused, though a create may not be",
					list.name, key, line), "remove or rename one of the two")
			} else {
				lineOf[key] = item.Line
			}
		}
	},
	mapping: func(report *reporter, node *yaml.Node) {
		seen := make(map[string]bool, 8)
		for i := 0; i < len(node.Content); i += 2 {
			key := node.Content[i]
			if seen[key.Value] && key.Tag != "!!merge" && key.Kind == yaml.ScalarNode {
				report.node(key, fmt.Sprintf("%q is set twice, so one value is lost, or a strict request is refused", key.Value),
					"remove one of the two")
			}
			seen[key.Value] = true
		}
	},
}

// keyOf returns nothing for an item whose key is not complete.
func (l keyedList) keyOf(item *yaml.Node) string {
	if l.keys == nil {
		return text(item)
	}
	parts := make([]string, len(l.keys))
	for i, key := range l.keys {
		value := cmp.Or(text(get(item, key.name)), key.fallback)
		if value == "" {
			return ""
		}
		parts[i] = key.name + "=" + value
	}
	return strings.Join(parts, ",")
}
