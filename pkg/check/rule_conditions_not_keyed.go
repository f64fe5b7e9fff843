package check

import "slices"

var conditionsNotKeyed = &Rule{
	Name:     "conditions-not-keyed",
	Severity: Warning,
	Summary:  "conditions are not a map list keyed by type",
	apis: func(report *reporter, all []*apiVersion) {
		for _, v := range all {
			for _, list := range v.lists {
				if list.isConditions() && !list.ownedWhole && (list.listType != mapList || !slices.Contains(list.keys, "type")) {
					report.at(list.pos, "conditions are not keyed by type, so a controller that applies one erases those of others",
						v.forSource("use +listType=map and +listMapKey=type", "set "+listTypeKey+": map and "+listMapKeys+": [type]"))
				}
			}
		}
	},
}
