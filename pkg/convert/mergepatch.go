package convert

import "go/ast"

// mergePatch replaces the Patch with MergeFrom of a child that was read, copied and changed.
func mergePatch(p pass) {
	for _, call := range p.writes("Patch") {
		object := call.Args[1]
		if len(call.Args) != 3 || p.isParent(object) || p.mayBeParent(object) || p.lastGet(call) == nil || !p.isCached(object) {
			continue
		}
		from, _ := p.Origin(call.Args[2]).(*ast.CallExpr)
		if from != nil && p.IsClientValue(from.Fun, "MergeFrom") && (p.isOnlyEverOurs(object) || p.isCreatedHere(call)) {
			p.replaceMethod(call, call.Fun, p.mutator()+".Patch")
		}
	}
}
