package convert

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var finalizerUpdate = newRewrite("finalizer", "replace the Update that follows AddFinalizer or RemoveFinalizer with a patch", func(p pass) {
	updates := p.writes("Update")
	for _, update := range updates {
		object := objectName(update.Args[1])
		// After another Update, a Get, or a change to another field, this Update is no longer for the finalizer.
		interrupts := func(node ast.Node) bool {
			if assign, ok := node.(*ast.AssignStmt); ok && strings.HasPrefix(objectName(assign.Lhs[0]), object+".") &&
				!strings.HasPrefix(objectName(assign.Lhs[0]), object+".Status") {
				return true
			}
			return slices.ContainsFunc(p.Calls, func(call goanalysis.Call) bool {
				return (call.Is(goanalysis.ClientPackage, "Update", "Get") || call.IsOurs("Update", "PatchFinalizers")) &&
					!call.IsOnSubresource() && goanalysis.Holds(node, call.Lparen) &&
					slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return objectName(arg) == object })
			})
		}
		if len(update.Args) == 2 && slices.ContainsFunc(p.Calls, func(change goanalysis.Call) bool {
			return change.Is(helpersPackage, "AddFinalizer", "RemoveFinalizer") && objectName(change.Args[0]) == object &&
				p.Follows(change, update, interrupts)
		}) && !p.isCreatedHere(update) {
			p.replaceMethod(update, update.Fun, p.mutator()+".PatchFinalizers")
		}
	}
})

func objectName(expr ast.Expr) string {
	return strings.TrimPrefix(types.ExprString(ast.Unparen(expr)), "&")
}
