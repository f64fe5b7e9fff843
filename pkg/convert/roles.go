package convert

import (
	"go/ast"
	"go/types"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

// writes returns the calls of one of a client's methods, on an object and not on a subresource.
func (p pass) writes(method string) []goanalysis.Call {
	return slices.DeleteFunc(slices.Clone(p.Calls), func(call goanalysis.Call) bool {
		return !call.Is(goanalysis.ClientPackage, method) || len(call.Args) < 2 || call.IsOnSubresource()
	})
}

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

// receiverOf returns the type whose method a node lies in, or nil.
func (p pass) receiverOf(node ast.Node) types.Type {
	if function := p.function(node); function != nil && function.Recv != nil {
		return goanalysis.Deref(p.TypesInfo.TypeOf(function.Recv.List[0].Type))
	}
	return nil
}

// isParent reports whether an object is of the kind that the code around it reconciles.
// One controller's parent may be another's child, so a method is judged by its own type's controller.
func (p pass) isParent(object ast.Expr) bool {
	kind, receiver := p.KindOf(object), p.receiverOf(object)
	if !p.watches("For", kind) {
		return false
	}
	isController, reconcilesKind := false, false
	for _, call := range p.Calls {
		if call.Is(goanalysis.BuilderPackage, "For") && receiver != nil && p.receiverOf(call) == receiver {
			isController, reconcilesKind = true, reconcilesKind || p.KindOf(call.Args[0]) == kind
		}
	}
	return reconcilesKind || !isController && !p.watches("Owns", kind)
}

const mayBeParent = "the object may be a parent, whose fields are its users'"

// mayBeParent is for where the package's For cannot show it: a helper that is given the parent as an
// interface, and one of the project's own kinds that a package with no controller gives no owner.
func (p pass) mayBeParent(object ast.Expr) bool {
	if function := p.function(object); function != nil && p.KindOf(object) == (goanalysis.Kind{}) {
		helper := p.TypesInfo.Defs[function.Name].(*types.Func)
		i := slices.Index(slices.Collect(helper.Signature().Params().Variables()), p.Variable(object))
		return i >= 0 && p.isGivenParent(helper, i, 0)
	}
	kind, _ := goanalysis.Deref(p.TypesInfo.TypeOf(object)).(*types.Named)
	return kind != nil && kind.Obj().Pkg() != nil && p.Module != nil && strings.HasPrefix(kind.Obj().Pkg().Path()+"/", p.Module.Path+"/") &&
		!p.isOwned(object) && !slices.ContainsFunc(p.Calls, func(call goanalysis.Call) bool { return call.Is(goanalysis.BuilderPackage, "For") })
}

// isGivenParent reports whether any call in the module passes a parent as one argument of a helper, also through other helpers.
func (p pass) isGivenParent(helper *types.Func, argument, depth int) bool {
	const maxDepth = 4
	return depth < maxDepth && p.anywhere(func(caller pass) bool {
		return slices.ContainsFunc(caller.Calls, func(call goanalysis.Call) bool {
			if call.Callee.Origin().FullName() != helper.FullName() || argument >= len(call.Args) {
				return false
			} else if given, function := call.Args[argument], caller.function(call); function != nil && caller.KindOf(given) == (goanalysis.Kind{}) {
				outer := caller.TypesInfo.Defs[function.Name].(*types.Func)
				i := slices.Index(slices.Collect(outer.Signature().Params().Variables()), caller.Variable(given))
				return i >= 0 && p.isGivenParent(outer, i, depth+1)
			}
			return caller.isParent(call.Args[argument])
		})
	})
}

// isCached reports whether the module watches an object's kind as a child, or the package reads it through a whole client.
func (p pass) isCached(object ast.Expr) bool {
	kind := p.KindOf(object)
	return p.watches("Owns", kind) || slices.ContainsFunc(p.Calls, func(call goanalysis.Call) bool {
		return p.isGetOf(call, object) && p.clientIn(call.Fun) != ""
	})
}

func (p pass) isGetOf(call goanalysis.Call, object ast.Expr) bool {
	return call.Is(goanalysis.ClientPackage, "Get") && !call.IsOnSubresource() && len(call.Args) > 2 && p.isSameKind(call.Args[2], object)
}

// isOwned reports whether the module watches an object's kind as a child, or gives one of that kind an owner.
func (p pass) isOwned(object ast.Expr) bool {
	kind := p.KindOf(object)
	return p.watches("Owns", kind) || p.anywhere(func(other pass) bool {
		for _, body := range other.Bodies {
			for node := range ast.Preorder(body) {
				call, ok := node.(*ast.CallExpr)
				if ok && len(call.Args) > 1 && (other.isHelper(call.Fun, "SetControllerReference") || other.isHelper(call.Fun, "SetOwnerReference")) &&
					(other.Pkg == p.Pkg && p.isSameKind(call.Args[1], object) || kind.Name != "" && other.KindOf(call.Args[1]) == kind) {
					return true
				}
			}
		}
		return false
	})
}

// isSameKind can tell of two interfaces or unstructured objects only that one function handles both.
func (p pass) isSameKind(a, b ast.Expr) bool {
	return p.KindOf(a) == p.KindOf(b) && (p.KindOf(a) != goanalysis.Kind{} || p.function(a) == p.function(b))
}

// isHelper reports whether an expression names a function of controllerutil, or controller-runtime's alias of it.
func (p pass) isHelper(expr ast.Expr, name string) bool {
	if selector, ok := ast.Unparen(expr).(*ast.SelectorExpr); ok {
		expr = selector.Sel
	}
	ident, _ := ast.Unparen(expr).(*ast.Ident)
	used := p.TypesInfo.Uses[ident]
	return used != nil && used.Pkg() != nil && used.Name() == name &&
		(used.Pkg().Path() == helpersPackage || used.Pkg().Path() == goanalysis.RuntimeModule)
}
