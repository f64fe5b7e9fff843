package existing

import (
	"go/ast"
	"log/slog"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// planMutatorMove returns the files, with their edits, in which a project has the Mutator of a release that kept it in apply.
func planMutatorMove(files afero.Fs) (edited []*gosource.File, err error) {
	module, err := project.ImportPath(files, ".")
	if err != nil {
		return nil, err
	}
	err = project.WalkWithTests(files, func(path string) error {
		if mentions, _ := afero.FileContainsBytes(files, path, []byte(".Mutator")); !mentions {
			return nil
		}
		file, err := gosource.Parse(files, path)
		if err != nil {
			return err
		}
		oldName, newName, unused := file.ImportedAs(module+"/"+project.ApplyDir), "mutate", []string{module + "/" + project.ApplyDir}
		var moved []ast.Expr
		for node := range ast.Preorder(file.File) {
			ident, _ := node.(*ast.Ident)
			switch selector, _ := node.(*ast.SelectorExpr); {
			case ident != nil && ident.Name == "mutate":
				newName = "ssamutate"
			case selector == nil || file.Text(selector.X) != oldName:
			case selector.Sel.Name == "Mutator":
				moved = append(moved, selector.X)
			default:
				unused = nil
			}
		}
		if moved == nil {
			return nil
		}
		for _, qualifier := range moved {
			file.Replace(qualifier.Pos(), qualifier.End(), newName)
		}
		slog.Info(path + " now takes the Mutator from " + project.MutateDir)
		edited = append(edited, file)
		return file.EditImports(map[string]string{module + "/" + project.MutateDir: newName}, unused...)
	})
	return edited, err
}
