package scaffolds

import (
	"fmt"
	"go/ast"
	"go/types"
	"log/slog"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
)

// isPruned is false for a kind that the controller knows already: if Prune lacks that, the author may have chosen so.
func (w *wiring) isPruned(child childView) bool {
	return child.IsPruned() && !w.words.HasAny(child.Kind.Kind, child.Kind.Kind+"ApplyConfiguration")
}

// wordsOf returns what may name a kind in some functions, and in those that they call: imported names, and the kinds of literals.
func wordsOf(pkg gosource.Package, funcs []gosource.Func) sets.Set[string] {
	words, reached := sets.New[string](), slices.Clone(funcs)
	for i := 0; i < len(reached); i++ {
		names := sets.New[string]()
		for node := range ast.Preorder(reached[i].FuncDecl) {
			if selector, ok := node.(*ast.SelectorExpr); ok && reached[i].File.ImportPath(types.ExprString(selector.X)) != "" {
				words.Insert(selector.Sel.Name)
			} else if ident, ok := node.(*ast.Ident); ok {
				names.Insert(ident.Name)
			} else if entry, ok := node.(*ast.KeyValueExpr); ok && types.ExprString(entry.Key) == `"kind"` {
				kind, _ := gosource.String(entry.Value)
				words.Insert(kind)
			}
		}
		for _, fn := range pkg.Funcs() {
			if names.Has(fn.Name.Name) && !strings.HasSuffix(fn.Receiver(), "Reconciler") && !slices.Contains(reached, fn) {
				reached = append(reached, fn)
			}
		}
	}
	return words
}

func (w *wiring) extendPrune() {
	fn, call := w.call("Prune")
	_, sync := w.call("Sync")
	switch {
	case sync != nil: // It prunes each kind that it has had.
	case call == nil && w.list != nil:
		slog.Warn("The controller does not call Prune, so a child that is no longer built stays")
	case call == nil:
	case call.Ellipsis.IsValid():
		slog.Warn(fmt.Sprintf("%s:%d: to have the new kinds pruned, add them to the list that Prune is given", fn.File.Path, fn.File.Line(call.Pos())))
	default:
		fn.File.Insert(call.Args[len(call.Args)-1].End(), moreArguments(w.missingIn(fn.File, []*ast.CallExpr{call}, w.isPruned)))
		for _, child := range w.kinds(func(c childView) bool { return !w.isPruned(c) && !isNamedIn(fn.File, []*ast.CallExpr{call}, c) }) {
			slog.Info(child.Kind.Kind + " is not added to Prune, which would also delete those that are not applied in each reconcile")
		}
	}
}
