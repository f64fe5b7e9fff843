package check

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var appliedTwice = &Rule{
	Name:     "applied-twice",
	Severity: Error,
	Summary:  "one function applies one object twice, under one field owner",
	goCode: func(pass *goPass) {
		for _, second := range pass.Applies {
			for _, first := range pass.Applies {
				if first.Pos() >= second.Pos() || first.Body != second.Body {
					continue
				}
				identity, variables := pass.identityOf(first)
				if other, _ := pass.identityOf(second); identity == "" || identity != other ||
					types.ExprString(pass.Origin(first.Object)) == types.ExprString(pass.Origin(second.Object)) || // a mere repeat
					goanalysis.Conditions(first.Call) != nil && goanalysis.Conditions(second.Call) != nil &&
						!slices.Equal(goanalysis.Conditions(first.Call), goanalysis.Conditions(second.Call)) { // which may exclude each other
					continue
				}
				if pass.Follows(first.Call, second.Call, func(node ast.Node) bool {
					return slices.ContainsFunc(variables, func(v *types.Var) bool { return pass.Assignments(node, v) != nil })
				}) {
					pass.report(second.Lparen, fmt.Sprintf("this erases the fields that only the apply on line %d sets, "+
						"as both have the same object and field owner", pass.Fset.Position(first.Lparen).Line),
						"apply all the fields at once, or use two field owners")
				}
			}
		}
	},
}

// identityOf spells out an apply's object, subresource and owner, and lists the variables in them.
// It is empty unless the configuration's constructor is in sight.
func (c *goPass) identityOf(w goanalysis.Write) (identity string, variables []*types.Var) {
	constructor, _ := c.ChainStart(c.Origin(c.ChainStart(w.Object))).(*ast.CallExpr)
	if constructor == nil || c.CalleeOf(constructor) == nil || c.CalleeOf(constructor).Name() != c.KindOf(w.Object).Name ||
		w.Ellipsis.IsValid() || w.Subresource == "?" || c.IsDryRun(w) {
		return "", nil
	}
	parts := append([]ast.Expr{w.Receiver()}, constructor.Args...)
	for _, option := range w.Options {
		if c.mayNameOwner(option) {
			parts = append(parts, option)
		}
	}
	identity = c.CalleeOf(constructor).FullName() + "/" + w.Subresource
	for _, part := range parts {
		if value := c.TypesInfo.Types[part].Value; value != nil {
			identity += " " + value.ExactString()
			continue
		}
		identity += " " + types.ExprString(part)
		for node := range ast.Preorder(part) {
			if ident, ok := node.(*ast.Ident); ok && c.Variable(ident) != nil {
				variables, identity = append(variables, c.Variable(ident)), identity+fmt.Sprint("@", c.Variable(ident).Pos())
			}
		}
	}
	return identity, variables
}
