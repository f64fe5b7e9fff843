package convert

import (
	"go/ast"
	"go/format"
	"go/token"
	"go/types"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

const helpersPackage = goanalysis.RuntimeModule + "/pkg/controller/controllerutil"

// mutatorType also matches where an earlier release had it, from which the command then moves it.
var mutatorType = regexp.MustCompile(`/apply(/mutate)?\.Mutator$`)

// rewrites are in the order in which they get to claim a call.
var rewrites = []func(pass){createOrUpdate, applyPatch, finalizerUpdate, createThenUpdate, mergePatch, otherWrites}

// pass is what a rewrite is given: one package, and its module.
type pass struct {
	*goanalysis.Code
	module module
}

// Diagnose runs the rewrites on a package alone, and returns one diagnostic for each write, in the order of the source.
// It has a suggested fix if the write can be converted. Its category is the kind that is written, if the types show it.
func Diagnose(of *analysis.Pass) []analysis.Diagnostic {
	if isTestHelper(of.Pkg) {
		return nil
	}
	code := goanalysis.Read(of)
	return pass{code, module{code}}.diagnose()
}

func (p pass) diagnose() (all []analysis.Diagnostic) {
	code, run := *p.Code, *p.Pass
	run.Report = func(found analysis.Diagnostic) {
		if !slices.ContainsFunc(all, func(earlier analysis.Diagnostic) bool { return earlier.Pos == found.Pos }) {
			all = append(all, found)
		}
	}
	code.Pass = &run
	for _, rewrite := range rewrites {
		rewrite(pass{&code, p.module})
	}
	slices.SortFunc(all, func(a, b analysis.Diagnostic) int { return int(a.Pos - b.Pos) })
	return all
}

// leave reports a write that stays as it is.
func (p pass) leave(callee, object ast.Expr, reason string) {
	p.Report(analysis.Diagnostic{Pos: callee.End() - 1, Category: p.kindName(object), Message: reason})
}

// replace reports a write, with the function to call in its place and any further edits.
func (p pass) replace(callee, object ast.Expr, function string, edits ...analysis.TextEdit) {
	p.Report(analysis.Diagnostic{
		Pos: callee.End() - 1, Category: p.kindName(object), Message: "can be " + function,
		SuggestedFixes: []analysis.SuggestedFix{{Message: function, TextEdits: append(edits, edit(callee.Pos(), callee.End(), function))}},
	})
}

// replaceMethod is replace for a method of a client, which becomes the second argument.
func (p pass) replaceMethod(call goanalysis.Call, clientOf ast.Expr, function string, edits ...analysis.TextEdit) {
	if client := p.clientIn(clientOf); client == "" {
		p.leave(call.Fun, call.Args[1], "it is not called on a whole client.Client")
	} else {
		p.replace(call.Fun, call.Args[1], function, append(edits, edit(call.Args[0].End(), call.Args[0].End(), ", "+client))...)
	}
}

func edit(from, to token.Pos, text string) analysis.TextEdit {
	return analysis.TextEdit{Pos: from, End: to, NewText: []byte(text)}
}

func (p pass) kindName(object ast.Expr) string {
	if object == nil {
		return ""
	}
	return p.KindOf(object).Name
}

// clientIn returns the source of the client.Client on which a method is selected, such as r.Client for r.Create.
func (p pass) clientIn(method ast.Expr) string {
	selector, _ := ast.Unparen(method).(*ast.SelectorExpr)
	selection := p.TypesInfo.Selections[selector]
	if selection == nil || selection.Kind() != types.MethodVal {
		return ""
	}
	var source strings.Builder
	_ = format.Node(&source, p.Fset, selector.X) // which fails only on a tree that did not parse
	clientType := selection.Obj().Pkg().Scope().Lookup("Client").Type()
	t, embedded := selection.Recv(), selection.Index()
	for _, i := range embedded[:len(embedded)-1] {
		field := goanalysis.Deref(t).Underlying().(*types.Struct).Field(i)
		if t = field.Type(); field.Exported() || field.Pkg() == p.Pkg {
			source.WriteString("." + field.Name())
		}
	}
	if !types.AssignableTo(t, clientType) {
		return ""
	}
	return source.String()
}

// mutator returns the name of the package's Mutator, which may be yet to be declared.
func (p pass) mutator() string {
	for _, name := range p.Pkg.Scope().Names() {
		v, _ := p.Pkg.Scope().Lookup(name).(*types.Var)
		if v != nil && mutatorType.MatchString(v.Type().String()) {
			return name
		}
	}
	return p.freeName("mutator", "ssaMutator")
}

// applyName returns the name by which the package's files can import apply.
func (p pass) applyName() string { return p.freeName("apply", "ssaapply") }

// freeName returns a name, unless the package declares it anywhere for something other than our package.
func (p pass) freeName(name, fallback string) string {
	isTaken := func(declared types.Object) bool {
		imported, _ := declared.(*types.PkgName)
		return declared != nil && declared.Name() == name && declared.Parent() != nil && (imported == nil || !goanalysis.IsApply(imported.Imported()))
	}
	for _, declared := range p.TypesInfo.Defs {
		if isTaken(declared) {
			return fallback
		}
	}
	for _, declared := range p.TypesInfo.Implicits {
		if isTaken(declared) {
			return fallback
		}
	}
	return name
}
