package check

import (
	"fmt"
	"path/filepath"
	"slices"
)

var updateAndApply = &Rule{
	Name:     "update-and-apply",
	Severity: Warning,
	Summary:  "one package writes a kind both with Update and with Apply",
	goCode: func(pass *goPass) {
		applied := pass.appliedKinds()
		for _, update := range pass.updates {
			i := slices.IndexFunc(applied, func(a appliedKind) bool {
				return a.kind == pass.kindOf(update.object) && a.subresource == update.subresource
			})
			if i >= 0 {
				at := pass.Fset.Position(applied[i].pos)
				pass.report(update.Lparen, fmt.Sprintf("%s is also applied, at %s:%d. The server takes the two for different owners, "+
					"so no apply can remove what this Update writes", applied[i].kind.name, filepath.Base(at.Filename), at.Line),
					"set these fields in the apply; for a finalizer, use Patch under optimistic lock")
			}
		}
	},
}
