package goanalysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"slices"

	"golang.org/x/tools/go/cfg"
)

// Variable returns the local variable that an expression names, or nil.
func (c *Code) Variable(expr ast.Expr) *types.Var {
	ident, _ := ast.Unparen(expr).(*ast.Ident)
	if v, ok := c.TypesInfo.ObjectOf(ident).(*types.Var); ok && ident != nil && v.Parent() != c.Pkg.Scope() {
		return v
	}
	return nil
}

// Assignments returns what is assigned to v within node. A value that has no expression of its own is nil.
func (c *Code) Assignments(node ast.Node, v *types.Var) (values []ast.Expr) {
	add := func(names, given []ast.Expr) {
		for i, name := range names {
			if name != nil && c.Variable(name) == v && len(given) == len(names) {
				values = append(values, ast.Unparen(given[i]))
			} else if name != nil && c.Variable(name) == v {
				values = append(values, nil)
			}
		}
	}
	for inner := range ast.Preorder(node) {
		switch inner := inner.(type) {
		case *ast.AssignStmt:
			add(inner.Lhs, inner.Rhs)
		case *ast.RangeStmt:
			add([]ast.Expr{inner.Key, inner.Value}, nil)
		case *ast.ValueSpec:
			names := make([]ast.Expr, len(inner.Names))
			for i, name := range inner.Names {
				names[i] = name
			}
			add(names, inner.Values)
		}
	}
	return values
}

// history returns all that is ever assigned to a local variable.
func (c *Code) history(v *types.Var) []ast.Expr {
	for _, body := range c.Bodies { // the outermost comes first
		if Holds(body, v.Pos()) {
			return c.Assignments(body, v)
		}
	}
	return nil
}

// Origin sees through a variable that is assigned once.
func (c *Code) Origin(expr ast.Expr) ast.Expr {
	if v := c.Variable(expr); v != nil {
		if values := c.history(v); len(values) == 1 && values[0] != nil {
			return values[0]
		}
	}
	return ast.Unparen(expr)
}

func Holds(node ast.Node, pos token.Pos) bool { return node.Pos() <= pos && pos < node.End() }

// Follows reports whether later can run after first has, without passing a statement that stop selects.
// What runs on account of an error, such as a retry, does not count.
func (c *Code) Follows(first, later Call, stop func(ast.Node) bool) bool {
	if first.Body != later.Body || first.Body == nil || c.isErrorHandling(later) {
		return false
	}
	graph := cfg.New(first.Body, func(*ast.CallExpr) bool { return true })
	seen := map[*cfg.Block]bool{}
	var reaches func(block *cfg.Block, from int) bool
	reaches = func(block *cfg.Block, from int) bool {
		for _, node := range block.Nodes[from:] {
			if Holds(node, later.Lparen) {
				return true
			} else if stop(node) {
				return false
			}
		}
		return slices.ContainsFunc(block.Succs, func(next *cfg.Block) bool {
			if seen[next] || next.Kind == cfg.KindRangeBody && stop(next.Stmt) {
				return false
			}
			seen[next] = true
			return reaches(next, 0)
		})
	}
	for _, block := range graph.Blocks {
		if i := slices.IndexFunc(block.Nodes, func(node ast.Node) bool { return Holds(node, first.Lparen) }); i >= 0 {
			return !stop(block.Nodes[i]) && reaches(block, i+1)
		}
	}
	return false
}

// isErrorHandling reports whether a call lies in the body of an if that tests an error, and not for nil.
func (c *Code) isErrorHandling(inner Call) bool {
	for node := range ast.Preorder(inner.Body) {
		branch, ok := node.(*ast.IfStmt)
		if !ok || !Holds(branch.Body, inner.Pos()) {
			continue
		}
		if test, ok := branch.Cond.(*ast.BinaryExpr); ok && test.Op == token.EQL {
			continue
		}
		for operand := range ast.Preorder(branch.Cond) {
			if ident, ok := operand.(*ast.Ident); ok && c.TypesInfo.TypeOf(ident) == types.Universe.Lookup("error").Type() {
				return true
			}
		}
	}
	return false
}

// Conditions returns the tests of the ifs that a call lies in.
func Conditions(inner Call) (tests []string) {
	for node := range ast.Preorder(inner.Body) {
		if branch, ok := node.(*ast.IfStmt); ok && (Holds(branch.Body, inner.Pos()) || branch.Else != nil && Holds(branch.Else, inner.Pos())) {
			tests = append(tests, types.ExprString(branch.Cond))
		}
	}
	return tests
}
