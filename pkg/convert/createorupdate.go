package convert

import "go/ast"

// It replaces the name and not the call, so a variable that holds the function is converted too.
var createOrUpdate = newRewrite("createorupdate", "replace CreateOrUpdate and CreateOrPatch with a Mutator's CreateOrApply", func(p pass) {
	for _, file := range p.Sources {
		ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
			callee, _ := node.(ast.Expr)
			isPatch := callee != nil && p.isHelper(callee, "CreateOrPatch")
			if !isPatch && (callee == nil || !p.isHelper(callee, "CreateOrUpdate")) {
				return true
			}
			var object ast.Expr
			if call, ok := stack[len(stack)-1].(*ast.CallExpr); ok && call.Fun == callee && len(call.Args) == 4 {
				object = call.Args[2]
			}
			switch {
			case object != nil && p.isParent(object):
				p.leave(callee, object, "it changes the parent, whose fields are its users'")
			case object != nil && p.mayBeParent(object):
				p.leave(callee, object, mayBeParent)
			case isPatch:
				p.replace(callee, object, p.mutator()+".CreateOrApplyWithStatus")
			default:
				p.replace(callee, object, p.mutator()+".CreateOrApply")
			}
			return false
		})
	}
})
