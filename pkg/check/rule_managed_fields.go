package check

var managedFields = &Rule{
	Name:     "managed-fields",
	Severity: Error,
	Summary:  "a manifest holds managedFields",
	object: func(report *reporter, obj *object) {
		if key, value := entry(obj.node, metadata, "managedFields"); len(items(value)) > 0 {
			report.node(key, "the API server refuses to apply an object that holds managedFields", "remove them from the file")
		}
	},
}
