package goanalysis

import (
	"go/ast"
	"go/types"
	"path"
	"slices"
	"strings"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/types/typeutil"
)

// Where the client is, and how the name of an apply configuration ends.
const (
	RuntimeModule  = "sigs.k8s.io/controller-runtime"
	ClientPackage  = RuntimeModule + "/pkg/client"
	BuilderPackage = RuntimeModule + "/pkg/builder"
	ConfigSuffix   = "ApplyConfiguration"
)

// Code is a package without its tests and generated files, and the writes to the API server in it.
type Code struct {
	*analysis.Pass
	Sources []*ast.File
	Bodies  []*ast.BlockStmt // of functions and function literals
	Calls   []Call
	Applies []Write
	Updates []Write
	// Mutations are the calls that convert writes.
	Mutations []Write
}

// Call is a call of a function or method that is known by type.
type Call struct {
	*ast.CallExpr
	Callee *types.Func
	Body   *ast.BlockStmt // the innermost
}

// Is reports whether the callee is a function or method of a package, by one of the names.
func (c Call) Is(pkg string, names ...string) bool {
	return c.Callee.Pkg().Path() == pkg && slices.Contains(names, c.Callee.Name())
}

// IsOurs reports whether the callee has one of the names, and is of a copy of our package apply.
func (c Call) IsOurs(names ...string) bool {
	return slices.Contains(names, c.Callee.Name()) && IsApply(c.Callee.Pkg())
}

// IsApply reports whether a package is a copy of our package apply, or of mutate.
func IsApply(pkg *types.Package) bool {
	return path.Base(pkg.Path()) == "apply" && pkg.Scope().Lookup("ParentLabel") != nil ||
		strings.HasSuffix(pkg.Path(), "/apply/mutate")
}

// IsOnSubresource reports whether the callee is a method of a writer of the status, or of another subresource.
func (c Call) IsOnSubresource() bool {
	receiver := c.Callee.Signature().Recv()
	return receiver != nil && (strings.Contains(receiver.Type().String(), "SubResource") || strings.HasSuffix(receiver.Type().String(), "/apply.StatusWriter"))
}

// Receiver returns what stands before the dot.
func (c Call) Receiver() ast.Expr {
	if selector, ok := ast.Unparen(c.Fun).(*ast.SelectorExpr); ok {
		return ast.Unparen(selector.X)
	}
	return nil
}

// Write is an Apply, a Patch with client.Apply, or an Update.
type Write struct {
	Call
	Object      ast.Expr
	Options     []ast.Expr
	Subresource string // "?" if it is not known which
	ViaWriter   bool   // through our apply package, which has an owner and copies the configuration
}

// Read finds the calls in a package.
func Read(pass *analysis.Pass) *Code {
	c := &Code{Pass: pass}
	for _, file := range pass.Files {
		if !ast.IsGenerated(file) && !strings.HasSuffix(pass.Fset.File(file.Pos()).Name(), "_test.go") {
			c.Sources = append(c.Sources, file)
			c.collect(file, nil)
		}
	}
	return c
}

func (c *Code) collect(root ast.Node, body *ast.BlockStmt) {
	ast.Inspect(root, func(node ast.Node) bool {
		var inner *ast.BlockStmt
		switch node := node.(type) {
		case *ast.FuncDecl:
			inner = node.Body
		case *ast.FuncLit:
			inner = node.Body
		case *ast.CallExpr:
			if callee := c.CalleeOf(node); callee != nil {
				c.Calls = append(c.Calls, Call{node, callee, body})
				c.classify(c.Calls[len(c.Calls)-1])
			}
		}
		if inner != nil {
			c.Bodies = append(c.Bodies, inner)
			c.collect(inner, inner)
		}
		return inner == nil
	})
}

func (c *Code) CalleeOf(expr ast.Expr) *types.Func {
	if node, ok := ast.Unparen(expr).(*ast.CallExpr); ok {
		if callee, ok := typeutil.Callee(c.TypesInfo, node).(*types.Func); ok && callee.Pkg() != nil {
			return callee
		}
	}
	return nil
}

func (c *Code) classify(found Call) {
	if len(found.Args) > 2 && found.IsOurs("CreateOrApply", "CreateOrApplyWithStatus", "Create", "Update", "Patch", "PatchFinalizers", "Object") {
		c.Mutations = append(c.Mutations, Write{Call: found, Object: ast.Unparen(found.Args[2])})
	}
	if len(found.Args) < 2 || found.Callee.Signature().Recv() == nil {
		return
	}
	w := Write{Call: found, Object: ast.Unparen(found.Args[1]), Options: found.Args[2:]}
	if found.IsOnSubresource() {
		w.Subresource = "?"
		if via := c.CalleeOf(c.Origin(found.Receiver())); via != nil && via.Name() == "Status" {
			w.Subresource = "status"
		}
	}
	switch {
	case found.Is(ClientPackage, "Apply"):
		c.Applies = append(c.Applies, w)
	case found.Is(ClientPackage, "Patch") && len(w.Options) > 0 && c.isApplyPatch(w.Options[0]):
		w.Options = w.Options[1:]
		c.Applies = append(c.Applies, w)
	case found.Is(ClientPackage, "Update"):
		c.Updates = append(c.Updates, w)
	case found.IsOurs("Apply"):
		w.ViaWriter = true
		c.Applies = append(c.Applies, w)
	}
}

func (c *Code) isApplyPatch(expr ast.Expr) bool {
	return c.IsClientValue(c.Origin(expr), "Apply")
}

func (c *Code) IsClientValue(expr ast.Expr, name string) bool {
	if selector, ok := expr.(*ast.SelectorExpr); ok {
		expr = selector.Sel
	}
	ident, _ := expr.(*ast.Ident)
	obj := c.TypesInfo.Uses[ident]
	return obj != nil && obj.Pkg() != nil && obj.Pkg().Path() == ClientPackage && obj.Name() == name
}

func (c *Code) IsDryRun(w Write) bool {
	return slices.ContainsFunc(w.Options, func(option ast.Expr) bool { return c.IsClientValue(option, "DryRunAll") })
}
