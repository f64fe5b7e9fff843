package convert

import (
	"go/types"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

// module is the packages that the manager's program is built from. What is a parent, and what a child, is gathered over all of them.
type module []*goanalysis.Code

// reachedFromManager returns the packages that a main package imports, at any depth, on its way to NewManager.
// Without such a program, they are all that are no helpers of tests.
func reachedFromManager(all []*goanalysis.Code) (reached module) {
	paths := sets.New[string]()
	for _, main := range all {
		imported := sets.New[string]()
		if main.Pkg.Name() == "main" {
			addImports(main.Pkg, imported)
		}
		if slices.ContainsFunc(all, func(code *goanalysis.Code) bool { return imported.Has(code.Pkg.Path()) && startsManager(code) }) {
			paths = paths.Union(imported)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(code *goanalysis.Code) bool {
		return paths.Len() > 0 && !paths.Has(code.Pkg.Path()) || paths.Len() == 0 && isTestHelper(code.Pkg)
	})
}

func addImports(pkg *types.Package, paths sets.Set[string]) {
	if !paths.Has(pkg.Path()) {
		paths.Insert(pkg.Path())
		for _, imported := range pkg.Imports() {
			addImports(imported, paths)
		}
	}
}

func startsManager(code *goanalysis.Code) bool {
	for _, used := range code.TypesInfo.Uses {
		if used.Pkg() != nil && (used.Name() == "NewManager" || used.Name() == "New" && used.Pkg().Path() == goanalysis.RuntimeModule+"/pkg/manager") {
			return true
		}
	}
	return false
}

// isTestHelper reports whether a package writes as a test's users do, and not as the operator.
func isTestHelper(pkg *types.Package) bool {
	return slices.ContainsFunc(pkg.Imports(), func(imported *types.Package) bool {
		return imported.Path() == "testing" || strings.HasPrefix(imported.Path(), "github.com/onsi/") || strings.HasPrefix(imported.Path(), "sigs.k8s.io/e2e-framework")
	})
}

// anywhere reports whether a test holds for some package of the module.
func (p pass) anywhere(test func(pass) bool) bool {
	return slices.ContainsFunc(p.module, func(code *goanalysis.Code) bool { return test(pass{code, p.module}) })
}

// watches reports whether the module passes a kind to a method of the controller builder.
func (p pass) watches(method string, kind goanalysis.Kind) bool {
	return kind != goanalysis.Kind{} && p.anywhere(func(other pass) bool { return other.Watches(method, kind) })
}
