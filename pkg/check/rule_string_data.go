package check

var stringData = &Rule{
	Name:     "string-data",
	Severity: Warning,
	Summary:  "a Secret is written through stringData",
	object: func(report *reporter, obj *object) {
		if !obj.is("", "Secret") {
			return
		}
		key, values := entry(obj.node, "stringData")
		for name, value := range entries(values) {
			if removes := obj.isPatch && (value.Tag == "!!null" || text(name) == "$patch"); !removes {
				report.node(key, "no one owns what the server copies from stringData, so a key that you drop stays in the Secret",
					"put the values in data, encoded as base64")
				return
			}
		}
	},
}
