package convert

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

// finalizerUpdate replaces the Update that follows a change of finalizers with a patch.
func finalizerUpdate(p pass) {
	updates := p.writes("Update")
	for _, update := range updates {
		object := objectName(update.Args[1])
		// After another Update, a Get, or a change to another field, this Update is no longer for the finalizer.
		interrupts := func(node ast.Node) bool {
			if assign, ok := node.(*ast.AssignStmt); ok && strings.HasPrefix(objectName(assign.Lhs[0]), object+".") &&
				!strings.HasPrefix(objectName(assign.Lhs[0]), object+".Status") && !isFinalizers(assign.Lhs[0]) {
				return true
			}
			return slices.ContainsFunc(p.Calls, func(call goanalysis.Call) bool {
				return (call.Is(goanalysis.ClientPackage, "Update", "Get") || call.IsOurs("Update", "PatchFinalizers")) &&
					!call.IsOnSubresource() && goanalysis.Holds(node, call.Lparen) &&
					slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return objectName(arg) == object })
			})
		}
		if len(update.Args) == 2 && slices.ContainsFunc(p.finalizerChanges(update), func(change goanalysis.Call) bool {
			return p.Follows(change, update, interrupts)
		}) && !p.isCreatedHere(update) {
			p.replaceMethod(update, update.Fun, p.mutator()+".PatchFinalizers")
		}
	}
}

// finalizerChanges returns the calls, in the body of an Update, that change its object's finalizers.
func (p pass) finalizerChanges(update goanalysis.Call) (changes []goanalysis.Call) {
	isObject := func(expr ast.Expr) bool {
		return expr != nil && strings.TrimSuffix(objectName(expr), ".ObjectMeta") == objectName(update.Args[1])
	}
	for _, call := range p.Calls {
		if call.Body == update.Body && (isObject(call.Receiver()) || slices.ContainsFunc(call.Args, isObject)) && p.changesOnlyFinalizers(call.Callee) {
			changes = append(changes, call)
		}
	}
	if update.Body == nil {
		return nil
	}
	for node := range ast.Preorder(update.Body) {
		if assign, ok := node.(*ast.AssignStmt); ok && isFinalizers(assign.Lhs[0]) && isObject(assign.Lhs[0].(*ast.SelectorExpr).X) {
			if call, ok := assign.Rhs[0].(*ast.CallExpr); ok {
				changes = append(changes, goanalysis.Call{CallExpr: call, Body: update.Body})
			}
		}
	}
	return changes
}

func isFinalizers(expr ast.Expr) bool {
	selector, ok := expr.(*ast.SelectorExpr)
	return ok && selector.Sel.Name == "Finalizers"
}

var finalizerSetters = []string{"AddFinalizer", "RemoveFinalizer", "SetFinalizers"}

// changesOnlyFinalizers knows controller-runtime's helpers, and those of the module that assign no other field and write nothing.
func (p pass) changesOnlyFinalizers(callee *types.Func) bool {
	if path := callee.Pkg().Path(); slices.Contains(finalizerSetters, callee.Name()) && (path == helpersPackage || strings.HasPrefix(path, "k8s.io/")) {
		return true
	}
	return p.anywhere(func(home pass) bool {
		function := home.function(&ast.Ident{NamePos: callee.Pos()})
		if function == nil || function.Body == nil || home.Pkg.Path() != callee.Pkg().Path() {
			return false
		}
		changes := false
		for node := range ast.Preorder(function.Body) {
			if assign, ok := node.(*ast.AssignStmt); ok {
				if _, isField := assign.Lhs[0].(*ast.SelectorExpr); isField && !isFinalizers(assign.Lhs[0]) {
					return false
				}
				changes = changes || isFinalizers(assign.Lhs[0])
			} else if call, ok := node.(*ast.CallExpr); ok && home.CalleeOf(call) != nil {
				if home.CalleeOf(call).Pkg().Path() == goanalysis.ClientPackage {
					return false
				}
				changes = changes || slices.Contains(finalizerSetters, home.CalleeOf(call).Name())
			}
		}
		return changes
	})
}

func objectName(expr ast.Expr) string {
	return strings.TrimPrefix(types.ExprString(ast.Unparen(expr)), "&")
}
