package copies

import (
	"go/parser"
	"go/token"
	"path"
	"strings"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// importedPackages returns the folders that roots and the project's own files reach by their imports, through the copies.
func importedPackages(files afero.Fs, module string, copies map[string]string, roots []string) (sets.Set[string], error) {
	// A project that goes back to the copy still imports the module.
	present, err := project.ApplyPackage(files)
	if err != nil {
		return nil, err
	}
	reached := sets.New[string]()
	var visit func(dir string)
	visitImports := func(text string) {
		// What does not parse does not build either, and the next run sees it.
		file, _ := parser.ParseFile(token.NewFileSet(), "", text, parser.ImportsOnly)
		for _, spec := range file.Imports {
			importPath, _ := gosource.String(spec.Path)
			if below, isOfApply := strings.CutPrefix(importPath, present); isOfApply {
				visit(project.ApplyDir + below)
			} else if dir, isLocal := strings.CutPrefix(importPath, module+"/"); isLocal {
				visit(dir)
			}
		}
	}
	visit = func(dir string) {
		if reached.Has(dir) {
			return
		}
		reached.Insert(dir)
		for file, text := range copies {
			if path.Dir(file) == dir {
				visitImports(text)
			}
		}
	}
	for _, dir := range roots {
		visit(dir)
	}
	return reached, project.WalkWithTests(files, func(file string) error {
		if text, _ := textfile.Read(files, file); !stamp.MatchString(text) {
			visitImports(text)
		}
		return nil
	})
}
