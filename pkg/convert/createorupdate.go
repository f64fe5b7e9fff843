package convert

import (
	"go/ast"
	"slices"
)

// It replaces the name and not the call, so a variable that holds the function is converted too.
var createOrUpdate = newRewrite("createorupdate", "replace CreateOrUpdate and CreateOrPatch with a Mutator's CreateOrApply", func(p pass) {
	for _, file := range p.Sources {
		ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
			callee, _ := node.(ast.Expr)
			isPatch := callee != nil && p.isHelper(callee, "CreateOrPatch")
			if !isPatch && (callee == nil || !p.isHelper(callee, "CreateOrUpdate")) {
				return true
			}
			var object, mutate ast.Expr
			if call, ok := stack[len(stack)-1].(*ast.CallExpr); ok && call.Fun == callee && len(call.Args) == 4 {
				object, mutate = call.Args[2], call.Args[3]
			}
			switch {
			case object != nil && p.isParent(object):
				p.leave(callee, object, "it changes the parent, whose fields are its users'")
			case isPatch && (object == nil || p.mayChangeStatus(mutate, object)):
				p.replace(callee, object, p.mutator()+".CreateOrApplyWithStatus")
			default:
				p.replace(callee, object, p.mutator()+".CreateOrApply")
			}
			return false
		})
	}
})

// mayChangeStatus is false for a function literal that reaches the object only by its other fields, or to set an owner.
func (p pass) mayChangeStatus(mutate, object ast.Expr) bool {
	literal, isLiteral := ast.Unparen(mutate).(*ast.FuncLit)
	variable := p.Variable(object)
	if !isLiteral || variable == nil {
		return true
	}
	mayChange := false
	ast.PreorderStack(literal, nil, func(node ast.Node, stack []ast.Node) bool {
		if ident, ok := node.(*ast.Ident); ok && p.Variable(ident) == variable {
			switch user := stack[len(stack)-1].(type) {
			case *ast.SelectorExpr:
				mayChange = mayChange || slices.Contains([]string{"Status", "Object"}, user.Sel.Name)
			case *ast.CallExpr:
				mayChange = mayChange || !p.isHelper(user.Fun, "SetControllerReference") && !p.isHelper(user.Fun, "SetOwnerReference")
			default:
				mayChange = true
			}
		}
		return true
	})
	return mayChange
}
