package check

import (
	"go/types"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var applyPatch = &Rule{
	Name:     "apply-patch",
	Severity: Warning,
	Summary:  "Patch is called with the deprecated client.Apply",
	goCode: func(pass *goPass) {
		for _, w := range pass.Applies {
			switch {
			case w.Callee.Name() != "Patch" || pass.lacksApplyMethod(w):
			case pass.KindOf(w.Object) == goanalysis.Kind{}:
				pass.report(w.Lparen, "client.Apply as a patch is deprecated",
					"call Apply with an apply configuration, or with client.ApplyConfigurationFromUnstructured")
			default:
				pass.report(w.Lparen, "client.Apply as a patch is deprecated, and comes to own the zero values of a typed object",
					"call Apply with an apply configuration")
			}
		}
	},
}

// lacksApplyMethod reports whether the project's controller-runtime has nothing better to offer.
func (c *goPass) lacksApplyMethod(w goanalysis.Write) bool {
	method, _, _ := types.LookupFieldOrMethod(w.Callee.Signature().Recv().Type(), true, nil, "Apply")
	return method == nil
}
