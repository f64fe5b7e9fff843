package check

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var reusedConfiguration = &Rule{
	Name:     "reused-configuration",
	Severity: Warning,
	Summary:  "an apply configuration is used again after Apply has overwritten it",
	goCode: func(pass *goPass) {
		for _, first := range pass.Applies {
			config := pass.Variable(pass.ChainStart(first.Object))
			if config == nil || first.ViaWriter || !goanalysis.IsConfig(config.Type()) {
				continue
			}
			// `ac = ac.WithX()` keeps the reply, and any other assignment replaces it.
			replaces := func(node ast.Node) bool {
				return slices.ContainsFunc(pass.Assignments(node, config), func(value ast.Expr) bool {
					return pass.Variable(pass.ChainStart(value)) != config
				})
			}
			for _, again := range pass.Applies {
				if pass.Variable(pass.ChainStart(again.Object)) == config && pass.Follows(first.Call, again.Call, replaces) &&
					(again.CallExpr != first.CallExpr || pass.isChangedAfter(first, config, replaces)) {
					pass.report(again.Lparen, fmt.Sprintf("%s holds the server's reply since the apply on line %d, "+
						"so this comes to own every field of the object, or is refused", config.Name(), pass.Fset.Position(first.Lparen).Line),
						"build a new configuration for each apply")
				}
			}
		}
	},
}

// isChangedAfter tells a loop that builds on the reply from one that retries.
func (c *goPass) isChangedAfter(w goanalysis.Write, config *types.Var, stop func(ast.Node) bool) bool {
	return slices.ContainsFunc(c.Calls, func(setter goanalysis.Call) bool {
		return goanalysis.IsSetter(setter.Callee) && c.Variable(setter.Receiver()) == config && c.Follows(w.Call, setter, stop)
	})
}
