package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

var listTypeDiffers = &Rule{
	Name:     "list-type-differs",
	Severity: Warning,
	Summary:  "a list merges differently in two versions of a kind",
	apis: func(report *reporter, all []*apiVersion) {
		type place struct {
			kind       schema.GroupKind
			file, path string
		}
		type merging struct{ version, how string }
		first := map[place]merging{}
		for _, v := range all {
			for _, list := range v.lists {
				at := place{v.gvk.GroupKind(), v.forSource("", list.pos.Filename), list.path}
				this := merging{v.gvk.Version, cmp.Or(list.listType, atomic)}
				if list.listType == mapList {
					this.how += " by " + strings.Join(slices.Sorted(slices.Values(list.keys)), ", ")
				}
				if other, ok := first[at]; !ok {
					first[at] = this
				} else if other.how != this.how && other.version != this.version && !list.ownedWhole {
					report.at(list.pos, fmt.Sprintf("%s is %s here and %s in %s, so writers of the two versions take each other's items",
						list.name, this.how, other.how, other.version), "give it the same list type and keys in every version")
				}
			}
		}
	},
}
