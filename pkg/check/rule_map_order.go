package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var mapOrder = &Rule{
	Name:     "map-order",
	Severity: Warning,
	Summary:  "a list in an apply configuration is built by ranging over a map",
	goCode: func(pass *goPass) {
		seen := map[*ast.RangeStmt]bool{} // a function literal is also part of the body around it
		for _, body := range pass.Bodies {
			for node := range ast.Preorder(body) {
				if loop, ok := node.(*ast.RangeStmt); ok && !seen[loop] && pass.isUnordered(loop.X) && pass.growsList(body, loop) {
					seen[loop] = true
					pass.report(loop.For, "this builds a list in a map's random order, so each apply changes the object and starts another reconcile",
						"range over slices.Sorted(maps.Keys(m))")
				}
			}
		}
	},
}

func (c *goPass) isUnordered(expr ast.Expr) bool {
	_, isMap := c.TypesInfo.TypeOf(expr).Underlying().(*types.Map)
	callee := c.CalleeOf(expr)
	return isMap || callee != nil && callee.Pkg().Path() == "maps"
}

// growsList reports whether a loop adds to a list that outlives it, and that is not sorted afterwards.
func (c *goPass) growsList(body *ast.BlockStmt, loop *ast.RangeStmt) bool {
	var lists []*types.Var
	for node := range ast.Preorder(loop.Body) {
		switch node := node.(type) {
		case *ast.BranchStmt:
			if node.Tok == token.BREAK { // a search for one item
				return false
			}
		case *ast.CallExpr:
			if callee := c.CalleeOf(node); goanalysis.IsSetter(callee) && callee.Signature().Variadic() {
				lists = append(lists, c.rootVariable(c.ChainStart(node)))
			} else if types.ExprString(node.Fun) == "append" && len(node.Args) == 2 && isFieldConfig(c.TypesInfo.TypeOf(node.Args[1])) {
				lists = append(lists, c.rootVariable(node.Args[0]))
			}
		}
	}
	return slices.ContainsFunc(lists, func(list *types.Var) bool {
		return list != nil && !goanalysis.Holds(loop, list.Pos()) && !slices.ContainsFunc(c.Calls, func(sort goanalysis.Call) bool {
			return goanalysis.Holds(body, sort.Pos()) && sort.Pos() > loop.End() && len(sort.Args) > 0 && c.rootVariable(sort.Args[0]) == list &&
				(sort.Callee.Pkg().Path() == "sort" || strings.Contains(strings.ToLower(sort.Callee.Name()), "sort"))
		})
	})
}

// isFieldConfig excludes whole objects, which may be applied in any order.
func isFieldConfig(t types.Type) bool {
	if !goanalysis.IsConfig(t) {
		return false
	}
	method, _, _ := types.LookupFieldOrMethod(t, true, nil, "IsApplyConfiguration")
	return method == nil
}

// rootVariable returns v for v.Spec.Env, and nil for an item of a map or a slice, which may differ on each turn.
func (c *goPass) rootVariable(expr ast.Expr) *types.Var {
	if selector, ok := ast.Unparen(expr).(*ast.SelectorExpr); ok {
		return c.rootVariable(selector.X)
	}
	return c.Variable(expr)
}
