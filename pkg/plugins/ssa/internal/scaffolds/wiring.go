package scaffolds

import (
	"errors"
	"fmt"
	"go/ast"
	"go/types"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-tools/pkg/rbac"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/roles"
)

// wiring gives new children their place in a controller that its author may have edited.
type wiring struct {
	*controllerView
	setup project.Setup
	// funcs are the controller's methods, and the functions in its file.
	funcs []gosource.Func
	// list returns the children. It is nil if the controller has no such function.
	list    *gosource.Func
	granted []rbac.Rule
	words   sets.Set[string]
	imports map[*gosource.File]map[string]string // the names to add, by path
}

func newWiring(view *controllerView, setup project.Setup) *wiring {
	w := &wiring{controllerView: view, setup: setup, imports: map[*gosource.File]map[string]string{}}
	w.funcs = slices.DeleteFunc(setup.Package.Funcs(), func(fn gosource.Func) bool {
		return fn.Receiver() != setup.Type && (fn.Recv != nil || fn.File.Path != setup.File)
	})
	for _, fn := range setup.Package.Funcs() {
		isCalled := slices.ContainsFunc(w.funcs, func(from gosource.Func) bool { return gosource.Calls(from.Body, fn.Name.Name) != nil })
		if strings.HasPrefix(fn.Result(), "[]") && strings.HasSuffix(fn.Result(), ".ApplyConfiguration") && isCalled &&
			(w.list == nil || fn.Name.Name == view.Prefix+"Children") {
			w.list = &fn
		}
	}
	w.words = wordsOf(setup.Package, w.funcs)
	for _, file := range setup.Package {
		if file.Path == setup.File || strings.HasPrefix(file.Path, view.stem+"_children") {
			w.granted = append(w.granted, goanalysis.RBACRules(file.Source())...)
		}
	}
	return w
}

// wire notes the edits, which the package is then saved with.
func (w *wiring) wire() error {
	var err error
	if w.list != nil {
		err = w.extendList()
	} else {
		err = w.addCall()
	}
	err = errors.Join(err, w.addWatches())
	w.extendPrune()
	w.addMarkers()
	for file, names := range w.imports {
		err = errors.Join(err, file.EditImports(names))
	}
	return err
}

// call returns the last call of a method or a function of some name in the controller, or nil.
func (w *wiring) call(name string) (in gosource.Func, call *ast.CallExpr) {
	for _, fn := range w.funcs {
		if calls := gosource.Calls(fn.Body, name); calls != nil {
			in, call = fn, calls[len(calls)-1]
		}
	}
	return in, call
}

// use returns the name of one of the view's packages in a file, which imports it if it does not.
func (w *wiring) use(file *gosource.File, name string) string {
	i := slices.IndexFunc(w.Imports, func(spec importSpec) bool { return spec.Name == name })
	if i < 0 {
		return name
	}
	importPath := w.Imports[i].Path
	if known := file.ImportedAs(importPath); known != "" {
		return known
	}
	if file.ImportPath(name) != "" {
		name = path.Base(path.Dir(path.Dir(importPath))) + name
	}
	if w.imports[file] == nil {
		w.imports[file] = map[string]string{}
	}
	w.imports[file][importPath] = name
	return name
}

// missingIn returns the children's kinds that no argument of some calls names, as empty objects.
func (w *wiring) missingIn(file *gosource.File, calls []*ast.CallExpr, keep func(childView) bool) (blanks []string) {
	for _, child := range w.kinds(keep) {
		if !isNamedIn(file, calls, child) {
			blanks = append(blanks, child.blank(w.use(file, child.API)))
		}
	}
	return blanks
}

func isNamedIn(file *gosource.File, calls []*ast.CallExpr, child childView) bool {
	return slices.ContainsFunc(calls, func(call *ast.CallExpr) bool {
		return slices.ContainsFunc(call.Args, func(argument ast.Expr) bool {
			return types.ExprString(argument) == child.blank(file.ImportedAs(child.Package))
		})
	})
}

// addWatches has nothing to do under Applier.Watch, which watches each kind that is applied.
func (w *wiring) addWatches() error {
	fn := w.setup.Func
	_, finalize := w.call("Finalize")
	hasWatch := gosource.Calls(fn.Body, "WatchesRawSource") != nil && gosource.Calls(fn.Body, "Watch") != nil
	for _, child := range w.added() {
		switch {
		case !hasWatch && (child.isOptional() || child.IsOwnedByLabel()):
			return fmt.Errorf("%s: Owns cannot watch this %s. Run `edit --ssa`, put WatchesRawSource(r.applier.Watch()) "+
				"in the place of the Owns lines, and run this again", fn.File.Path, child.Kind.Kind)
		case finalize == nil && child.IsOwnedByLabel():
			return fmt.Errorf("%s: this %s can have no owner reference, so the reconciler has to delete it. For a parent that is "+
				"being deleted, return apply.Requeue(writer.Finalize(ctx)), and run this again", w.setup.File, child.Kind.Kind)
		}
	}
	if hasWatch {
		return nil
	}
	owns := gosource.Calls(fn.Body, "Owns")
	last := append(slices.Clone(owns), w.setup.For)[0] // in a chain, the outermost call comes first
	for _, blank := range w.missingIn(fn.File, owns, func(childView) bool { return true }) {
		fn.File.Insert(last.End(), ".\n\t\tOwns("+blank+")")
	}
	return nil
}

// addMarkers puts them below the file's last, or else above the controller's first function.
func (w *wiring) addMarkers() {
	wanted := append(w.Permissions(),
		roles.Permission{Group: w.Parent.Group, Resource: w.Parent.Plural, Verbs: []string{"patch"}, Scope: w.RBACScope},
		roles.Permission{Group: w.Parent.Group, Resource: w.Parent.Plural + "/finalizers", Verbs: []string{"update"}, Scope: w.RBACScope})
	var lines strings.Builder
	for _, p := range wanted {
		// The author may have taken delete from a kind that is not to be pruned.
		isKnown := roles.Permission{Group: p.Group, Resource: p.Resource, Verbs: slices.DeleteFunc(slices.Clone(p.Verbs), func(verb string) bool { return verb == "delete" })}
		if !isKnown.IsGrantedBy(w.granted) {
			lines.WriteString("\n" + p.String())
		}
	}
	fn := w.funcs[slices.IndexFunc(w.funcs, func(fn gosource.Func) bool { return fn.File.Path == w.setup.File })]
	for _, group := range slices.Backward(fn.File.Comments) {
		for _, comment := range slices.Backward(group.List) {
			if goanalysis.RBACRules(comment.Text) != nil {
				fn.File.Insert(comment.End(), lines.String())
				return
			}
		}
	}
	fn.File.Insert(fn.End(), "\n"+lines.String())
}
