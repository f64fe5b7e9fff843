package check

var metadataPruned = &Rule{
	Name:     "metadata-pruned",
	Severity: Warning,
	Summary:  "the CRD has no schema for embedded metadata",
	apis: func(report *reporter, all []*apiVersion) {
		for _, v := range all {
			for _, pos := range v.pruned {
				report.at(pos, "the CRD has no schema for this embedded metadata, so labels and annotations in it are refused or dropped",
					v.forSource("run controller-gen with crd:generateEmbeddedObjectMeta=true", "give it properties for labels and annotations"))
			}
		}
	},
}
