package goanalysis

import (
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"
)

// Kind is as much of a kind's identity as its Go type, or that of its apply configuration, shows.
type Kind struct {
	Name  string
	Group string // the folder in k8s.io/api, and empty for a custom resource
}

// KindOf returns the zero kind for an interface or an unstructured object.
func (c *Code) KindOf(expr ast.Expr) Kind {
	t := c.TypesInfo.TypeOf(expr)
	if t == nil {
		return Kind{}
	}
	named, ok := Deref(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil || !isStruct(named) || strings.HasPrefix(named.Obj().Pkg().Path(), "k8s.io/apimachinery/") {
		return Kind{}
	}
	k, pkg := Kind{Name: strings.TrimSuffix(named.Obj().Name(), ConfigSuffix)}, named.Obj().Pkg().Path()
	if strings.HasPrefix(pkg, "k8s.io/api/") || strings.HasPrefix(pkg, "k8s.io/client-go/") {
		k.Group = path.Base(path.Dir(pkg))
	}
	return k
}

func isStruct(t types.Type) bool {
	_, ok := t.Underlying().(*types.Struct)
	return ok
}

// IsConfig reports whether t is a generated apply configuration, of a kind or of a field.
func IsConfig(t types.Type) bool {
	if t == nil {
		return false
	}
	named, ok := Deref(t).(*types.Named)
	return ok && isStruct(named) && strings.HasSuffix(named.Obj().Name(), ConfigSuffix)
}

// IsSetter reports whether fn is a With method of an apply configuration.
func IsSetter(fn *types.Func) bool {
	return fn != nil && fn.Signature().Recv() != nil && IsConfig(fn.Signature().Recv().Type()) && strings.HasPrefix(fn.Name(), "With")
}

// ChainStart returns what a chain of setters begins with.
func (c *Code) ChainStart(expr ast.Expr) ast.Expr {
	for expr = ast.Unparen(expr); IsSetter(c.CalleeOf(expr)); {
		if expr = (Call{CallExpr: expr.(*ast.CallExpr)}).Receiver(); expr == nil {
			return nil
		}
	}
	return expr
}

type AppliedKind struct {
	Kind        Kind
	Subresource string
	Pos         token.Pos
}

// AppliedKinds lists what the package applies. Where it applies through an interface,
// that is taken to be each kind that it owns or prunes, and builds a configuration of. Sync applies all that are built.
func (c *Code) AppliedKinds() (all []AppliedKind) {
	viaInterface := false
	for _, w := range c.Applies {
		if k := c.KindOf(w.Object); k != (Kind{}) && w.Subresource != "?" && !c.IsDryRun(w) {
			all = append(all, AppliedKind{k, w.Subresource, w.Lparen})
		}
		viaInterface = viaInterface || w.Subresource == "" && types.IsInterface(c.TypesInfo.TypeOf(w.Object))
	}
	hasSync := slices.ContainsFunc(c.Calls, func(found Call) bool { return found.IsOurs("Sync") })
	for _, constructor := range c.Calls {
		k := c.KindOf(constructor.CallExpr)
		if !IsConfig(c.TypesInfo.TypeOf(constructor.CallExpr)) || constructor.Callee.Name() != k.Name {
			continue
		}
		// The constructor of a kind takes a name, and that of a field does not. A claim template is a field.
		isSynced := hasSync && len(constructor.Args) > 0 && !c.Watches("For", k)
		if isSynced || viaInterface && (c.Watches("Owns", k) || c.prunes(k)) {
			all = append(all, AppliedKind{k, "", constructor.Lparen})
		}
	}
	return all
}

// Watches reports whether the package passes a kind to a method of the controller builder.
func (c *Code) Watches(method string, k Kind) bool {
	return slices.ContainsFunc(c.Calls, func(found Call) bool {
		return found.Is(BuilderPackage, method) && c.KindOf(found.Args[0]) == k
	})
}

func (c *Code) prunes(k Kind) bool {
	return slices.ContainsFunc(c.Calls, func(found Call) bool {
		return found.IsOurs("Prune") && slices.ContainsFunc(found.Args, func(arg ast.Expr) bool { return c.KindOf(arg) == k })
	})
}

// Deref returns what a pointer points to, at any depth.
func Deref(t types.Type) types.Type {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		return Deref(pointer.Elem())
	}
	return types.Unalias(t)
}
