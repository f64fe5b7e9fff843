package convert

import (
	"cmp"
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
	if p.function(object) != nil && p.KindOf(object) == (goanalysis.Kind{}) {
		return p.isGivenParent(object, 0)
	}
	kind, _ := goanalysis.Deref(p.TypesInfo.TypeOf(object)).(*types.Named)
	return kind != nil && kind.Obj().Pkg() != nil && p.Module != nil && strings.HasPrefix(kind.Obj().Pkg().Path()+"/", p.Module.Path+"/") &&
		!p.isOwned(object) && !slices.ContainsFunc(p.Calls, func(call goanalysis.Call) bool { return call.Is(goanalysis.BuilderPackage, "For") })
}

// isGivenParent reports whether a value of no known kind comes from a parameter that any call in the module passes a parent for,
// also through other helpers.
func (p pass) isGivenParent(value ast.Expr, depth int) bool {
	const maxDepth = 4
	parameters := p.parametersBehind(value)
	if parameters == nil || depth == maxDepth {
		return false
	}
	helper := p.TypesInfo.Defs[p.function(value).Name].(*types.Func)
	last := helper.Signature().Params().Len() - 1 // It takes all further arguments of a variadic function.
	return p.anywhere(func(caller pass) bool {
		for _, call := range caller.Calls {
			if call.Callee.Origin().FullName() != helper.FullName() {
				continue
			}
			for i, given := range call.Args {
				isUnknown := caller.KindOf(given) == goanalysis.Kind{}
				if slices.Contains(parameters, min(i, last)) && (caller.isParent(given) || isUnknown && caller.isGivenParent(given, depth+1)) {
					return true
				}
			}
		}
		return false
	})
}

// isCached reports whether the module watches an object's kind as a child, or the package reads it through a whole client, also in a helper.
func (p pass) isCached(object ast.Expr) bool {
	kind := p.KindOf(object)
	return p.watches("Owns", kind) || slices.ContainsFunc(p.Calls, func(call goanalysis.Call) bool {
		return p.isGetOf(call, object) && p.clientIn(call.Fun) != "" || p.readsThroughHelper(call, object)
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
				owned := other.ownedIn(node)
				if owned != nil && (other.Pkg == p.Pkg && p.isSameKind(owned, object) || kind.Name != "" && other.KindOf(owned) == kind) {
					return true
				}
			}
		}
		return false
	})
}

// ownedIn returns the object that a call, an assignment or a literal gives an owner, or nil.
func (p pass) ownedIn(node ast.Node) ast.Expr {
	const owners = "OwnerReferences"
	switch node := node.(type) {
	case *ast.CallExpr:
		if len(node.Args) > 1 && (p.isHelper(node.Fun, "SetControllerReference") || p.isHelper(node.Fun, "SetOwnerReference")) {
			return node.Args[1]
		}
		return holderOf(node.Fun, "Set"+owners)
	case *ast.AssignStmt:
		return holderOf(node.Lhs[0], owners)
	case *ast.CompositeLit:
		if metadata, isLiteral := memberOf(node, "ObjectMeta").(*ast.CompositeLit); isLiteral && memberOf(metadata, owners) != nil {
			return node
		}
	}
	return nil
}

// holderOf returns the object of which an expression selects a field or method of the metadata, or nil.
func holderOf(expr ast.Expr, name string) ast.Expr {
	selector, isSelector := expr.(*ast.SelectorExpr)
	if !isSelector || selector.Sel.Name != name {
		return nil
	}
	return cmp.Or(holderOf(selector.X, "ObjectMeta"), selector.X)
}

// memberOf returns the value that a literal gives a field, or nil.
func memberOf(literal *ast.CompositeLit, name string) ast.Expr {
	for _, element := range literal.Elts {
		if pair, isPair := element.(*ast.KeyValueExpr); isPair && objectName(pair.Key) == name {
			return pair.Value
		}
	}
	return nil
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
