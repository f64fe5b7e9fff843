package check

import "go.yaml.in/yaml/v3"

var managedFields = &Rule{
	Name:     "managed-fields",
	Severity: Error,
	Summary:  "a manifest holds managedFields",
	object: func(report *reporter, obj *object) {
		if key, value := entry(obj.node, metadata, "managedFields"); is(value, yaml.SequenceNode) {
			report.node(key, "the API server refuses to apply an object that holds managedFields, even an empty list", "remove them from the file")
		}
	},
}
