package check

var stringData = &Rule{
	Name:     "string-data",
	Severity: Warning,
	Summary:  "a Secret is written through stringData",
	object: func(report *reporter, obj *object) {
		if key, value := entry(obj.node, "stringData"); key != nil && len(resolved(value).Content) > 0 &&
			obj.gvk.Group == "" && obj.gvk.Kind == "Secret" {
			report.node(key, "no one owns what the server copies from stringData, so a key that you drop stays in the Secret",
				"put the values in data, encoded as base64")
		}
	},
}
