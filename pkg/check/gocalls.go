package check

import (
	"go/ast"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"
)

const (
	runtimeModule = "sigs.k8s.io/controller-runtime"
	clientPackage = runtimeModule + "/pkg/client"
	configSuffix  = "ApplyConfiguration"
)

// goPass is what a rule on Go code is given.
type goPass struct {
	*code
	report func(pos token.Pos, message, fix string)
}

// code is a package without its tests and generated files, and the writes to the API server in it.
type code struct {
	*analysis.Pass
	bodies  []*ast.BlockStmt // of functions and function literals
	calls   []call
	applies []write
	updates []write
}

type call struct {
	*ast.CallExpr
	callee *types.Func
	body   *ast.BlockStmt // the innermost
}

// is reports whether the callee is a function or method of a package, by one of the names.
func (c call) is(pkg string, names ...string) bool {
	return c.callee.Pkg().Path() == pkg && slices.Contains(names, c.callee.Name())
}

// receiver returns what stands before the dot.
func (c call) receiver() ast.Expr {
	if selector, ok := ast.Unparen(c.Fun).(*ast.SelectorExpr); ok {
		return ast.Unparen(selector.X)
	}
	return nil
}

// write is an Apply, a Patch with client.Apply, or an Update.
type write struct {
	call
	object      ast.Expr
	options     []ast.Expr
	subresource string // "?" if it is not known which
	viaWriter   bool   // through our apply package, which has an owner and copies the configuration
}

func readCode(pass *analysis.Pass) *code {
	c := &code{Pass: pass}
	for _, file := range pass.Files {
		if !ast.IsGenerated(file) && !strings.HasSuffix(pass.Fset.File(file.Pos()).Name(), "_test.go") {
			c.collect(file, nil)
		}
	}
	return c
}

func (c *code) collect(root ast.Node, body *ast.BlockStmt) {
	ast.Inspect(root, func(node ast.Node) bool {
		var inner *ast.BlockStmt
		switch node := node.(type) {
		case *ast.FuncDecl:
			inner = node.Body
		case *ast.FuncLit:
			inner = node.Body
		case *ast.CallExpr:
			if callee := c.calleeOf(node); callee != nil {
				c.calls = append(c.calls, call{node, callee, body})
				c.classify(c.calls[len(c.calls)-1])
			}
		}
		if inner != nil {
			c.bodies = append(c.bodies, inner)
			c.collect(inner, inner)
		}
		return inner == nil
	})
}

func (c *code) calleeOf(expr ast.Expr) *types.Func {
	if node, ok := ast.Unparen(expr).(*ast.CallExpr); ok {
		if callee, ok := typeutil.Callee(c.TypesInfo, node).(*types.Func); ok && callee.Pkg() != nil {
			return callee
		}
	}
	return nil
}

func (c *code) classify(found call) {
	if len(found.Args) < 2 || found.callee.Signature().Recv() == nil {
		return
	}
	w := write{call: found, object: ast.Unparen(found.Args[1]), options: found.Args[2:]}
	receiver := found.callee.Signature().Recv().Type().String()
	if strings.Contains(receiver, "SubResource") || strings.HasSuffix(receiver, "/apply.StatusWriter") {
		w.subresource = "?"
		if via := c.calleeOf(c.origin(found.receiver())); via != nil && via.Name() == "Status" {
			w.subresource = "status"
		}
	}
	switch {
	case found.is(clientPackage, "Apply"):
		c.applies = append(c.applies, w)
	case found.is(clientPackage, "Patch") && len(w.options) > 0 && c.isApplyPatch(w.options[0]):
		w.options = w.options[1:]
		c.applies = append(c.applies, w)
	case found.is(clientPackage, "Update"):
		c.updates = append(c.updates, w)
	case found.callee.Name() == "Apply" && path.Base(found.callee.Pkg().Path()) == "apply" &&
		found.callee.Pkg().Scope().Lookup("ParentLabel") != nil:
		w.viaWriter = true
		c.applies = append(c.applies, w)
	}
}

func (c *code) isApplyPatch(expr ast.Expr) bool {
	return c.isClientValue(c.origin(expr), "Apply")
}

func (c *code) isClientValue(expr ast.Expr, name string) bool {
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		expr = selector.Sel
	}
	ident, _ := expr.(*ast.Ident)
	obj := c.TypesInfo.Uses[ident]
	return obj != nil && obj.Pkg() != nil && obj.Pkg().Path() == clientPackage && obj.Name() == name
}

func (c *code) isDryRun(w write) bool {
	return slices.ContainsFunc(w.options, func(option ast.Expr) bool { return c.isClientValue(option, "DryRunAll") })
}

// kind is as much of a kind's identity as its Go type, or that of its apply configuration, shows.
type kind struct {
	name  string
	group string // the folder in k8s.io/api, and empty for a custom resource
}

// kindOf returns the zero kind for an interface or an unstructured object.
func (c *code) kindOf(expr ast.Expr) kind {
	t := c.TypesInfo.TypeOf(expr)
	if t == nil {
		return kind{}
	}
	named, ok := deref(t).(*types.Named)
	if !ok || named.Obj().Pkg() == nil || !isStruct(named) || strings.HasPrefix(named.Obj().Pkg().Path(), "k8s.io/apimachinery/") {
		return kind{}
	}
	k, pkg := kind{name: strings.TrimSuffix(named.Obj().Name(), configSuffix)}, named.Obj().Pkg().Path()
	if strings.HasPrefix(pkg, "k8s.io/api/") || strings.HasPrefix(pkg, "k8s.io/client-go/") {
		k.group = path.Base(path.Dir(pkg))
	}
	return k
}

func isStruct(t types.Type) bool {
	_, ok := t.Underlying().(*types.Struct)
	return ok
}

// isConfig reports whether t is a generated apply configuration, of a kind or of a field.
func isConfig(t types.Type) bool {
	if t == nil {
		return false
	}
	named, ok := deref(t).(*types.Named)
	return ok && isStruct(named) && strings.HasSuffix(named.Obj().Name(), configSuffix)
}

// isSetter reports whether fn is a With method of an apply configuration.
func isSetter(fn *types.Func) bool {
	return fn != nil && fn.Signature().Recv() != nil && isConfig(fn.Signature().Recv().Type()) && strings.HasPrefix(fn.Name(), "With")
}

// chainStart returns what a chain of setters begins with.
func (c *code) chainStart(expr ast.Expr) ast.Expr {
	for expr = ast.Unparen(expr); isSetter(c.calleeOf(expr)); {
		if expr = (call{CallExpr: expr.(*ast.CallExpr)}).receiver(); expr == nil {
			return nil
		}
	}
	return expr
}

type appliedKind struct {
	kind        kind
	subresource string
	pos         token.Pos
}

// appliedKinds lists what the package applies. Where it applies through an interface,
// that is taken to be each kind that it owns and builds a configuration of.
func (c *code) appliedKinds() (all []appliedKind) {
	viaInterface := false
	for _, w := range c.applies {
		if k := c.kindOf(w.object); k != (kind{}) && w.subresource != "?" && !c.isDryRun(w) {
			all = append(all, appliedKind{k, w.subresource, w.Lparen})
		}
		viaInterface = viaInterface || w.subresource == "" && types.IsInterface(c.TypesInfo.TypeOf(w.object))
	}
	for _, constructor := range c.calls {
		if k := c.kindOf(constructor.CallExpr); viaInterface && isConfig(c.TypesInfo.TypeOf(constructor.CallExpr)) &&
			constructor.callee.Name() == k.name && c.watches("Owns", k) {
			all = append(all, appliedKind{k, "", constructor.Lparen})
		}
	}
	return all
}

// watches reports whether the package passes a kind to a method of the controller builder.
func (c *code) watches(method string, k kind) bool {
	return slices.ContainsFunc(c.calls, func(found call) bool {
		return found.is(runtimeModule+"/pkg/builder", method) && c.kindOf(found.Args[0]) == k
	})
}
