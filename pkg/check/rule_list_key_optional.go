package check

import "fmt"

var listKeyOptional = &Rule{
	Name:     "list-key-optional",
	Severity: Error,
	Summary:  "the key of a map list is neither required nor defaulted",
	apis: func(report *reporter, all []*apiVersion) {
		for _, v := range all {
			for _, list := range v.lists {
				for _, key := range list.keys {
					if list.listType == mapList && list.fields != nil && !list.fields[key] {
						report.at(list.pos,
							fmt.Sprintf("the key %q of %s is neither required nor defaulted, so the API server refuses the CRD", key, list.name),
							v.forSource("mark that field +required, or give it a +kubebuilder:default",
								"list that property under required, or give it a default"))
					}
				}
			}
		}
	},
}
