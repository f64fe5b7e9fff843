package check

var listTypeMissing = &Rule{
	Name:     "list-type-missing",
	Severity: Warning,
	Summary:  "a list of structs has no list type, so one writer owns it whole",
	apis: func(report *reporter, all []*apiVersion) {
		for _, v := range all {
			for _, list := range v.lists {
				if list.fields != nil && list.listType == "" && !list.ownedWhole && !list.isConditions() {
					report.at(list.pos, list.name+" has no list type, so an apply replaces the items of every other writer",
						v.forSource("add +listType=map and +listMapKey=KEY, or +listType=atomic if one writer is to own it",
							"set "+listTypeKey+" to map, with "+listMapKeys+", or to atomic if one writer is to own it"))
				}
			}
		}
	},
}
