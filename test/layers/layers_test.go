package layers

import (
	"go/types"
	"path"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/tools/go/packages"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestLayers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "layers")
}

// cycle returns a path from a node back to one on the way, or nothing.
func cycle(edges map[string]sets.Set[string], way []string) []string {
	for _, next := range sets.List(edges[way[len(way)-1]]) {
		if slices.Contains(way, next) {
			return append(way, next)
		} else if found := cycle(edges, append(slices.Clone(way), next)); found != nil {
			return found
		}
	}
	return nil
}

var _ = It("No file of apply calls back into a file that calls it", func() {
	config := &packages.Config{Dir: "../..", Mode: packages.NeedName | packages.NeedTypes | packages.NeedTypesInfo | packages.NeedSyntax}
	loaded, err := packages.Load(config, "./pkg/apply/...")
	Expect(err).NotTo(HaveOccurred())
	calls := map[string]sets.Set[string]{}
	for _, pkg := range loaded {
		Expect(pkg.Errors).To(BeEmpty())
		for name, used := range pkg.TypesInfo.Uses {
			from, to := pkg.Fset.Position(name.Pos()).Filename, pkg.Fset.Position(used.Pos()).Filename
			if _, isFunc := used.(*types.Func); isFunc && used.Pkg() == pkg.Types && from != to {
				calls[from] = calls[from].Union(sets.New(to))
			}
		}
	}
	Expect(calls).NotTo(BeEmpty())
	for file := range calls {
		Expect(cycle(calls, []string{file})).To(BeEmpty())
	}
})

// layers is the table of docs/contributing.md. A package imports only from its own folder, and from the layers below it.
var layers = [][]string{
	{"cmd"},
	{"pkg/plugins/ssa", "pkg/check"},
	{"pkg/convert"},
	{"internal/goanalysis", "internal/project"},
	{"internal/edit", "internal/yamldoc"},
	{"pkg/apply", "pkg/applygen", "."},
}

var _ = It("Imports run down the layers", func() {
	loaded, err := packages.Load(&packages.Config{Dir: "../..", Mode: packages.NeedName | packages.NeedImports | packages.NeedModule},
		"./cmd/...", "./internal/...", "./pkg/...")
	Expect(err).NotTo(HaveOccurred())
	Expect(loaded).NotTo(BeEmpty())
	module := loaded[0].Module.Path
	place := func(importPath string) (layer int, folder string) {
		for layer, folders := range layers {
			for _, folder := range folders {
				if root := path.Join(module, folder); importPath == root || folder != "." && strings.HasPrefix(importPath, root+"/") {
					return layer, folder
				}
			}
		}
		Fail(importPath + " is in no layer")
		return 0, ""
	}
	for _, pkg := range loaded {
		from, own := place(pkg.PkgPath)
		for imported := range pkg.Imports {
			if strings.HasPrefix(imported, module) {
				to, folder := place(imported)
				Expect(to > from || folder == own).To(BeTrue(), "%s imports %s", pkg.PkgPath, imported)
			}
		}
	}
})
