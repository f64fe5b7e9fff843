package check

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"strings"
	"sync"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var noFieldOwner = &Rule{
	Name:     "no-field-owner",
	Severity: Error,
	Summary:  "an apply has no field owner, and the client has no default one",
	goCode: func(pass *goPass) {
		hasDefault := sync.OnceValue(func() bool { return slices.ContainsFunc(pass.moduleCode(), sharesDefaultOwner) })
		for _, w := range pass.Applies {
			if w.ViaWriter || w.Ellipsis.IsValid() || slices.ContainsFunc(w.Options, pass.mayNameOwner) || pass.isWrapped(w.Receiver()) {
				continue
			}
			if !hasDefault() {
				pass.report(w.Lparen, "this apply has no field owner, so the API server refuses it", "pass client.FieldOwner(NAME)")
			}
		}
	},
}

func (c *goPass) mayNameOwner(option ast.Expr) bool {
	return !c.IsClientValue(option, "ForceOwnership") && !c.IsClientValue(option, "DryRunAll") &&
		c.TypesInfo.TypeOf(option).String() != goanalysis.ClientPackage+".FieldValidation"
}

// isWrapped reports whether a client may have been given an owner in this function.
func (c *goPass) isWrapped(client ast.Expr) bool {
	if status, ok := c.Origin(client).(*ast.CallExpr); ok && c.CalleeOf(status) != nil {
		return c.CalleeOf(status).Name() == "WithFieldOwner" || c.isWrapped(goanalysis.Call{CallExpr: status}.Receiver())
	}
	return false
}

// sharesDefaultOwner reports whether a file makes a client with a default owner, that other functions may get.
func sharesDefaultOwner(src string) bool {
	if !strings.Contains(src, "WithFieldOwner") && !strings.Contains(src, "FieldOwner:") && !strings.Contains(src, ".FieldOwner =") {
		return false
	}
	file, _ := parser.ParseFile(token.NewFileSet(), "", src, parser.SkipObjectResolution)
	shared := false
	ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
		switch node := node.(type) {
		case *ast.KeyValueExpr:
			shared = shared || types.ExprString(node.Key) == "FieldOwner"
		case *ast.AssignStmt:
			shared = shared || strings.HasSuffix(types.ExprString(node.Lhs[0]), ".FieldOwner")
		case *ast.CallExpr:
			shared = shared || strings.HasSuffix(types.ExprString(node.Fun), "WithFieldOwner") && !staysLocal(stack)
		}
		return true
	})
	return shared
}

// staysLocal reports whether the value at the end of stack only has its methods called.
func staysLocal(stack []ast.Node) bool {
	if _, isReceiver := stack[len(stack)-1].(*ast.SelectorExpr); isReceiver {
		return true
	}
	assignment, ok := stack[len(stack)-1].(*ast.AssignStmt)
	if !ok || assignment.Tok != token.DEFINE || len(assignment.Lhs) != 1 {
		return false
	}
	local := true
	ast.PreorderStack(stack[len(stack)-2], nil, func(node ast.Node, outer []ast.Node) bool {
		if ident, ok := node.(*ast.Ident); ok && ident.Pos() > assignment.End() && ident.Name == types.ExprString(assignment.Lhs[0]) {
			_, isReceiver := outer[len(outer)-1].(*ast.SelectorExpr)
			local = local && isReceiver
		}
		return true
	})
	return local
}
