package convert

import (
	"go/ast"
	"go/types"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

// This file follows an object into the module's own functions, and out of them.

// function returns the declaration that a node lies in, or nil.
func (p pass) function(node ast.Node) *ast.FuncDecl {
	for _, file := range p.Files {
		for _, decl := range file.Decls {
			if function, ok := decl.(*ast.FuncDecl); ok && goanalysis.Holds(function, node.Pos()) {
				return function
			}
		}
	}
	return nil
}

// callsIn returns the calls in the body of a function, if this package declares it.
func (p pass) callsIn(callee *types.Func) (calls []goanalysis.Call) {
	if callee.Pkg().Path() != p.Pkg.Path() {
		return nil
	}
	for _, call := range p.Calls {
		if function := p.function(call); function != nil && p.TypesInfo.Defs[function.Name].(*types.Func).FullName() == callee.Origin().FullName() {
			calls = append(calls, call)
		}
	}
	return calls
}

// readsThroughHelper reports whether a call passes an object's kind to a function of the module, or gets one from it, that reads through a whole client.
func (p pass) readsThroughHelper(call goanalysis.Call, object ast.Expr) bool {
	kind := p.KindOf(object)
	isPassed := slices.ContainsFunc(call.Args, func(arg ast.Expr) bool { return p.KindOf(arg) == kind })
	return kind != goanalysis.Kind{} && p.anywhere(func(home pass) bool {
		return slices.ContainsFunc(home.callsIn(call.Callee), func(get goanalysis.Call) bool {
			if !get.Is(goanalysis.ClientPackage, "Get") || get.IsOnSubresource() || len(get.Args) < 3 || home.clientIn(get.Fun) == "" {
				return false
			}
			read := home.KindOf(get.Args[2])
			return read == kind || read == goanalysis.Kind{} && isPassed
		})
	})
}

// parametersBehind returns the positions of the parameters that a value may come from, through any local variables and loops.
func (p pass) parametersBehind(value ast.Expr) (positions []int) {
	function := p.function(value)
	if function == nil {
		return nil
	}
	parameters := slices.Collect(p.TypesInfo.Defs[function.Name].(*types.Func).Signature().Params().Variables())
	var seen []*types.Var
	var follow func(from ast.Node)
	follow = func(from ast.Node) {
		for node := range ast.Preorder(from) {
			ident, _ := node.(*ast.Ident)
			if ident == nil || p.Variable(ident) == nil || slices.Contains(seen, p.Variable(ident)) {
				continue
			}
			v := p.Variable(ident)
			seen = append(seen, v)
			if i := slices.Index(parameters, v); i >= 0 && p.KindOf(ident) == (goanalysis.Kind{}) {
				positions = append(positions, i)
			}
			for _, source := range p.sourcesOf(function, v) {
				follow(source)
			}
		}
	}
	follow(value)
	return positions
}

// sourcesOf returns the expressions that a variable gets its values from.
func (p pass) sourcesOf(function *ast.FuncDecl, v *types.Var) (sources []ast.Expr) {
	isVariable := func(expr ast.Expr) bool { return expr != nil && p.Variable(expr) == v }
	for node := range ast.Preorder(function) {
		switch node := node.(type) {
		case *ast.AssignStmt:
			i := slices.IndexFunc(node.Lhs, isVariable)
			if i >= 0 {
				sources = append(sources, node.Rhs[min(i, len(node.Rhs)-1)])
			}
		case *ast.RangeStmt:
			if isVariable(node.Value) {
				sources = append(sources, node.X)
			}
		}
	}
	return sources
}
