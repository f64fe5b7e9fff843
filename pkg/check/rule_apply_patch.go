package check

import "go/types"

var applyPatch = &Rule{
	Name:     "apply-patch",
	Severity: Warning,
	Summary:  "Patch is called with the deprecated client.Apply",
	goCode: func(pass *goPass) {
		for _, w := range pass.applies {
			switch {
			case w.callee.Name() != "Patch" || pass.lacksApplyMethod(w):
			case pass.kindOf(w.object) == kind{}:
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
func (c *code) lacksApplyMethod(w write) bool {
	method, _, _ := types.LookupFieldOrMethod(w.callee.Signature().Recv().Type(), true, nil, "Apply")
	return method == nil
}
