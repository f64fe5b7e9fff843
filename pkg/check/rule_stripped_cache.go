package check

import (
	"go/ast"
	"go/types"
	"regexp"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var readsManagedFields = regexp.MustCompile(`/apply"|/csaupgrade"|\.Extract[A-Z]\w*\([^()]+, |managedfields\.ExtractInto`)

var strippedCache = &Rule{
	Name:     "stripped-cache",
	Severity: Warning,
	Summary:  "the cache strips managedFields, which the project reads",
	goCode: func(pass *goPass) {
		for _, found := range pass.Calls {
			if (found.Is(goanalysis.RuntimeModule+"/pkg/cache", "TransformStripManagedFields") || pass.clearsInTransform(found)) &&
				slices.ContainsFunc(pass.moduleCode(), readsManagedFields.MatchString) {
				pass.report(found.Pos(), "the cache strips managedFields, so Extract finds nothing, and skipping an apply costs a read",
					"keep them for the kinds that are applied")
			}
		}
	},
}

// clearsInTransform recognises the same transform, written by hand.
func (c *goPass) clearsInTransform(found goanalysis.Call) bool {
	if found.Callee.Name() != "SetManagedFields" || len(found.Args) != 1 || !c.TypesInfo.Types[found.Args[0]].IsNil() {
		return false
	}
	isTransform := false
	for _, file := range c.Files {
		ast.PreorderStack(file, nil, func(node ast.Node, stack []ast.Node) bool {
			if node == ast.Node(found.Body) {
				var function ast.Expr
				switch outer := stack[len(stack)-1].(type) {
				case *ast.FuncDecl:
					function = outer.Name
				case *ast.FuncLit:
					function = outer
				}
				isTransform = types.Identical(c.TypesInfo.TypeOf(function), transformSignature)
			}
			return goanalysis.Holds(node, found.Pos())
		})
	}
	return isTransform
}

// transformSignature is func(any) (any, error).
var transformSignature = func() *types.Signature {
	parameter := func(name string) *types.Var { return types.NewParam(0, nil, "", types.Universe.Lookup(name).Type()) }
	return types.NewSignatureType(nil, nil, nil, types.NewTuple(parameter("any")), types.NewTuple(parameter("any"), parameter("error")), false)
}()
