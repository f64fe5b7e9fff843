package check

import (
	"fmt"
	"go/ast"
	"go/types"
	"slices"
)

var appliedTwice = &Rule{
	Name:     "applied-twice",
	Severity: Error,
	Summary:  "one function applies one object twice, under one field owner",
	goCode: func(pass *goPass) {
		for _, second := range pass.applies {
			for _, first := range pass.applies {
				if first.Pos() >= second.Pos() || first.body != second.body {
					continue
				}
				identity, variables := pass.identityOf(first)
				if other, _ := pass.identityOf(second); identity == "" || identity != other ||
					types.ExprString(pass.origin(first.object)) == types.ExprString(pass.origin(second.object)) || // a mere repeat
					conditions(first.call) != nil && conditions(second.call) != nil &&
						!slices.Equal(conditions(first.call), conditions(second.call)) { // which may exclude each other
					continue
				}
				if pass.follows(first.call, second.call, func(node ast.Node) bool {
					return slices.ContainsFunc(variables, func(v *types.Var) bool { return pass.assignments(node, v) != nil })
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
func (c *code) identityOf(w write) (identity string, variables []*types.Var) {
	constructor, _ := c.chainStart(c.origin(c.chainStart(w.object))).(*ast.CallExpr)
	if constructor == nil || c.calleeOf(constructor) == nil || c.calleeOf(constructor).Name() != c.kindOf(w.object).name ||
		w.Ellipsis.IsValid() || w.subresource == "?" || c.isDryRun(w) {
		return "", nil
	}
	parts := append([]ast.Expr{w.receiver()}, constructor.Args...)
	for _, option := range w.options {
		if c.mayNameOwner(option) {
			parts = append(parts, option)
		}
	}
	identity = c.calleeOf(constructor).FullName() + "/" + w.subresource
	for _, part := range parts {
		if value := c.TypesInfo.Types[part].Value; value != nil {
			identity += " " + value.ExactString()
			continue
		}
		identity += " " + types.ExprString(part)
		for node := range ast.Preorder(part) {
			if ident, ok := node.(*ast.Ident); ok && c.variable(ident) != nil {
				variables, identity = append(variables, c.variable(ident)), identity+fmt.Sprint("@", c.variable(ident).Pos())
			}
		}
	}
	return identity, variables
}
