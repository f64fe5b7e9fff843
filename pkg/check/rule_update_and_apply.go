package check

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var updateAndApply = &Rule{
	Name:     "update-and-apply",
	Severity: Warning,
	Summary:  "one package writes a kind both with Update and with Apply",
	goCode: func(pass *goPass) {
		applied := pass.AppliedKinds()
		for _, update := range pass.Updates {
			i := slices.IndexFunc(applied, func(a goanalysis.AppliedKind) bool {
				return a.Kind == pass.KindOf(update.Object) && a.Subresource == update.Subresource
			})
			if i >= 0 {
				at := pass.Fset.Position(applied[i].Pos)
				pass.report(update.Lparen, fmt.Sprintf("%s is also applied, at %s:%d. The server takes the two for different owners, "+
					"so no apply can remove what this Update writes", applied[i].Kind.Name, filepath.Base(at.Filename), at.Line),
					"set these fields in the apply; for a finalizer, use Patch under optimistic lock")
			}
		}
	},
}
