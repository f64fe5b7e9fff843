package simulation

import (
	"fmt"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = addInvariant("An ignored field keeps the other tool's value", invariant{
	atRest: func(w *world) error {
		for _, parent := range firstParents {
			for _, field := range ignorables {
				child := field.of(parent)
				w.read(child.GetName(), child)
				annotations := child.GetAnnotations()
				if annotations[apply.IgnoreAnnotation] != "" && annotations[toolsMark] != "" && !field.hasToolsValue(child) {
					return fmt.Errorf("%s of %s %s has lost it", field.pointer, field.kind, child.GetName())
				}
			}
		}
		return nil
	},
})
