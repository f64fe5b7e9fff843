package convert

import "go/ast"

// applyPatch replaces Patch with client.Apply by the typed Apply, under the same field owner.
func applyPatch(p pass) {
	for _, write := range p.Applies {
		if write.Callee.Name() != "Patch" {
			continue
		}
		withoutPatch := edit(write.Args[1].End(), write.Args[2].End(), "")
		status, _ := write.Receiver().(*ast.CallExpr)
		switch {
		case !p.IsClientValue(ast.Unparen(write.Args[2]), "Apply"):
			p.leave(write.Fun, write.Object, "its patch is in a variable")
		case write.Subresource == "":
			p.replaceMethod(write.Call, write.Fun, p.applyName()+".Object", withoutPatch)
		case write.Subresource == "status" && status != nil:
			p.replaceMethod(write.Call, status.Fun, p.applyName()+".ObjectStatus", withoutPatch)
		default:
			p.leave(write.Fun, write.Object, "it applies a subresource, and not straight on Status()")
		}
	}
}
