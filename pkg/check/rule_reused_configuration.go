package check

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
)

var reusedConfiguration = &Rule{
	Name:     "reused-configuration",
	Severity: Warning,
	Summary:  "an apply configuration is used again after Apply has overwritten it",
	goCode: func(pass *goPass) {
		for _, first := range pass.applies {
			config := pass.variable(pass.chainStart(first.object))
			if config == nil || first.viaWriter || !isConfig(config.Type()) {
				continue
			}
			// `ac = ac.WithX()` keeps the reply, and any other assignment replaces it.
			replaces := func(node ast.Node) bool {
				return slices.ContainsFunc(pass.assignments(node, config), func(value ast.Expr) bool {
					return pass.variable(pass.chainStart(value)) != config
				})
			}
			for _, again := range pass.applies {
				if pass.variable(pass.chainStart(again.object)) == config && pass.follows(first.call, again.call, replaces) &&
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
func (c *code) isChangedAfter(w write, config *types.Var, stop func(ast.Node) bool) bool {
	return slices.ContainsFunc(c.calls, func(setter call) bool {
		return isSetter(setter.callee) && c.variable(setter.receiver()) == config && c.follows(w.call, setter, stop)
	})
}
