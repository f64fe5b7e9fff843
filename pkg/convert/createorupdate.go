package convert

import (
	"go/ast"
	"go/types"
	"strings"
)

// createOrUpdate replaces CreateOrUpdate and CreateOrPatch with a Mutator's CreateOrApply.
// It replaces the name and not the call, so a variable that holds the function is converted too.
func createOrUpdate(p pass) {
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
			case object != nil && p.assignsFlag(stack[len(stack)-1].(*ast.CallExpr)):
				p.leave(callee, object, "it assigns a bool of a custom kind by name, which an apply would not reset once someone else has set it")
			case isPatch:
				p.replace(callee, object, p.mutator()+".CreateOrApplyWithStatus")
			default:
				p.replace(callee, object, p.mutator()+".CreateOrApply")
			}
			return false
		})
	}
}

// assignsFlag reports whether a mutate function may set a bool of a custom kind's spec to false.
// For a built-in kind, the Mutator tells such an assignment from that of a whole struct by the server's defaults.
func (p pass) assignsFlag(call *ast.CallExpr) bool {
	if kind := p.KindOf(call.Args[2]); kind.Name == "" || kind.Group != "" {
		return false
	}
	for node := range ast.Preorder(p.Origin(call.Args[3])) {
		if assign, ok := node.(*ast.AssignStmt); ok && strings.HasPrefix(objectName(assign.Lhs[0]), objectName(call.Args[2])+".Spec.") &&
			p.TypesInfo.TypeOf(assign.Lhs[0]) == types.Typ[types.Bool] && objectName(assign.Rhs[0]) != "true" {
			return true
		}
	}
	return false
}
