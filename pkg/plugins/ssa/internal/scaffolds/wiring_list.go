package scaffolds

import (
	"fmt"
	"go/ast"
	"go/token"
	"go/types"
	"log/slog"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// extendList adds the children to the function that returns them. One that always exists goes into the list's
// literal, before those that may refer to it. The others are appended at the end.
func (w *wiring) extendList() error {
	fn := *w.list
	var parent string
	for _, param := range fn.Type.Params.List {
		if strings.HasSuffix(types.ExprString(param.Type), "."+w.setup.Kind) && len(param.Names) > 0 && param.Names[0].Name != "_" {
			parent = param.Names[0].Name
		}
	}
	last := lastReturn(fn)
	if parent == "" || last == nil || len(last.Results) != fn.Type.Results.NumFields() {
		return fmt.Errorf("%s:%d: to get more children, %s has to take the %s, and to end by returning them",
			fn.File.Path, fn.File.Line(fn.Pos()), fn.Name.Name, w.setup.Kind)
	}
	result, list := last.Results[0], unusedName(fn, "children")
	variable, isVariable := result.(*ast.Ident)
	if isVariable = isVariable && variable.Name != "nil"; isVariable {
		list = variable.Name
	}
	literal := literalOf(fn, result)

	var statements []string
	for _, child := range w.added() {
		code := child.Append(list, parent)
		if strings.Contains(code, "apply.") {
			w.use(fn.File, "apply")
		}
		if literal == nil || child.isConditional() {
			statements = append(statements, code)
		} else {
			w.insert(fn.File, literal, child, parent)
		}
	}
	if statements != nil || !isVariable {
		warnOfEarlyReturns(fn, last)
	}
	switch {
	case statements == nil:
	case isVariable:
		fn.File.Insert(last.Pos(), strings.Join(statements, "\n")+"\n")
	default:
		fn.File.Replace(last.Pos(), result.Pos(), list+" := ")
		fn.File.Insert(result.End(), "\n"+strings.Join(statements, "\n")+"\nreturn "+list)
	}
	return nil
}

func warnOfEarlyReturns(fn gosource.Func, last *ast.ReturnStmt) {
	ast.Inspect(fn.Body, func(node ast.Node) bool {
		if early, ok := node.(*ast.ReturnStmt); ok && early != last && (len(early.Results) == 0 || types.ExprString(early.Results[0]) != "nil") {
			slog.Warn(fmt.Sprintf("%s:%d: this returns before the new children are added, so they are pruned whenever it does",
				fn.File.Path, fn.File.Line(early.Pos())))
		}
		_, isInner := node.(*ast.FuncLit)
		return !isInner
	})
}

func lastReturn(fn gosource.Func) *ast.ReturnStmt {
	if n := len(fn.Body.List); n > 0 {
		if last, ok := fn.Body.List[n-1].(*ast.ReturnStmt); ok && len(last.Results) > 0 {
			return last
		}
	}
	return nil
}

// literalOf returns the list that an expression is, or that it starts as if it is a variable. It may be nil.
func literalOf(fn gosource.Func, list ast.Expr) *ast.CompositeLit {
	for _, statement := range fn.Body.List {
		if define, ok := statement.(*ast.AssignStmt); ok && define.Tok == token.DEFINE && types.ExprString(define.Lhs[0]) == types.ExprString(list) {
			list = define.Rhs[0]
		}
	}
	literal, _ := list.(*ast.CompositeLit)
	return literal
}

func unusedName(fn gosource.Func, name string) string {
	for node := range ast.Preorder(fn.FuncDecl) {
		if ident, ok := node.(*ast.Ident); ok && ident.Name == name {
			return unusedName(fn, "more"+manifests.Camel(name))
		}
	}
	return name
}

func (w *wiring) insert(file *gosource.File, list *ast.CompositeLit, child childView, parent string) {
	i := slices.IndexFunc(list.Elts, func(item ast.Expr) bool { return w.rankOf(item) > manifests.Rank(child.Kind.Kind) })
	switch {
	case i < 0 && len(list.Elts) > 0 && file.Line(list.Rbrace) == file.Line(list.Elts[len(list.Elts)-1].End()):
		file.Insert(list.Elts[len(list.Elts)-1].End(), ", "+child.Call(parent))
	case i < 0:
		file.Insert(list.Rbrace, child.Call(parent)+",\n")
	case file.Line(list.Lbrace) == file.Line(list.Elts[i].Pos()):
		file.Insert(list.Elts[i].Pos(), child.Call(parent)+", ")
	default:
		file.InsertAbove(file.WithComment(list.Elts[i].Pos()), child.Call(parent)+",")
	}
}

// rankOf returns the place in the order of applying of the kind that an item of the list builds, or -1.
func (w *wiring) rankOf(item ast.Expr) int {
	for _, fn := range w.setup.Package.Funcs() {
		_, config, _ := strings.Cut(fn.Result(), ".")
		if kind, ok := strings.CutSuffix(config, "ApplyConfiguration"); ok && gosource.Calls(item, fn.Name.Name) != nil {
			return manifests.Rank(kind)
		}
	}
	return -1
}

// addCall has a controller that lists no children apply those of a new list, before it prunes or reports.
func (w *wiring) addCall() error {
	fn, requeue := w.call("Requeue")
	var writer, parent, ctx string
	if requeue != nil {
		writer, parent, ctx = variablesOf(fn)
	}
	pruner, prune := w.call("Prune") // which would delete a child that is applied after it
	if _, sync := w.call("Sync"); sync != nil {
		return fmt.Errorf("%s: to get more children, the list that Sync gets has to come from a function that returns []runtime.ApplyConfiguration", w.setup.File)
	}
	if writer == "" || ctx == "" || prune != nil && pruner != fn || lastReturn(fn) == nil || lastReturn(fn).Results[0] != requeue {
		return fmt.Errorf("%s: there is no place for a child. The controller has to call a function that returns its children as "+
			"[]runtime.ApplyConfiguration, or in one function to call applier.For and any Prune, and end with apply.Requeue", w.setup.File)
	}
	errName := unusedName(fn, "childrenErr")
	code := w.applyingCode(fn, prune != nil, writer, parent, ctx, errName)
	// An early return may report too, so the place is before the last that does.
	at := lastReturn(fn).Pos()
	for _, name := range []string{"Prune", "Ready"} {
		for _, statement := range slices.Backward(fn.Body.List) {
			if gosource.Calls(statement, name) != nil {
				at = min(at, statement.Pos())
				break
			}
		}
	}
	fn.File.Insert(fn.File.WithComment(at), code+"\n")
	for _, call := range append(gosource.Calls(fn.Body, "Ready"), requeue) {
		if call.Pos() > at && len(call.Args) > 0 {
			fn.File.Insert(call.Lparen+1, errName+", ")
		} else if call.Pos() > at {
			fn.File.Insert(call.Lparen+1, errName)
		}
	}
	return nil
}

// applyingCode calls Sync, unless the controller applies or prunes children by hand. Sync would prune any that it applies later.
func (w *wiring) applyingCode(fn gosource.Func, hasPrune bool, writer, parent, ctx, errName string) string {
	list, force := w.Prefix+"Children("+parent+")", w.use(fn.File, "client")+".ForceOwnership"
	appliesByHand := slices.ContainsFunc(w.funcs, func(other gosource.Func) bool {
		return slices.ContainsFunc(slices.Concat(gosource.Calls(other.Body, "Apply"), gosource.Calls(other.Body, "Keep")), func(call *ast.CallExpr) bool {
			return !strings.Contains(types.ExprString(call.Fun), "Status()")
		})
	})
	if !hasPrune && !appliesByHand {
		return fmt.Sprintf("%s := %s.Sync(%s, %s, %s)\n", errName, writer, ctx, list, force)
	}
	code := fmt.Sprintf("var %[1]s error\nfor _, child := range %[2]s {\n_, err := %[3]s.Apply(%[4]s, child, %[5]s)\n%[1]s = %[6]s.Join(%[1]s, err)\n}\n",
		errName, list, writer, ctx, force, w.use(fn.File, "errors"))
	if hasPrune {
		return code
	}
	if kinds := moreArguments(w.missingIn(fn.File, nil, w.isPruned)); kinds != "" {
		code += fmt.Sprintf("if %[1]s == nil { // otherwise a child may be missing only because of the error\n%[1]s = %[2]s.Prune(%[3]s%[4]s)\n}\n",
			errName, writer, ctx, kinds)
	}
	return code
}

// variablesOf returns the names that a function has for the writer, the parent and the context.
func variablesOf(fn gosource.Func) (writer, parent, ctx string) {
	for _, param := range fn.Type.Params.List {
		if types.ExprString(param.Type) == "context.Context" && len(param.Names) > 0 {
			ctx = param.Names[0].Name
		}
	}
	for _, statement := range fn.Body.List {
		if define, ok := statement.(*ast.AssignStmt); ok {
			if call, ok := define.Rhs[0].(*ast.CallExpr); ok && gosource.NameOf(call).Name == "For" && len(call.Args) == 3 {
				writer, parent = types.ExprString(define.Lhs[0]), types.ExprString(call.Args[1])
			}
		}
	}
	return writer, parent, ctx
}
