package convert

import (
	"fmt"
	"go/ast"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"golang.org/x/tools/go/analysis"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

func calls(fixes []analysis.SuggestedFix, qualifier string) bool {
	return slices.ContainsFunc(fixes, func(fix analysis.SuggestedFix) bool { return strings.HasPrefix(fix.Message, qualifier+".") })
}

// fix edits the calls of one file, and then its imports.
func (c *conversion) fix(p pass, path string, fixes []analysis.SuggestedFix) error {
	file, err := gosource.Parse(c.files, path)
	if err != nil {
		return err
	}
	for _, fix := range fixes {
		for _, e := range fix.TextEdits { // by line and column, which hold whatever the line endings are
			file.Replace(file.At(c.fset.PositionFor(e.Pos, false)), file.At(c.fset.PositionFor(e.End, false)), string(e.NewText))
		}
	}
	if err := file.Save(c.files); err != nil {
		return err
	}
	if file, err = gosource.Parse(c.files, path); err != nil {
		return err
	}
	added := map[string]string{}
	if calls(fixes, p.applyName()) {
		added[c.applyPath] = p.applyName()
	}
	var unused []string
	for _, importPath := range []string{goanalysis.RuntimeModule, goanalysis.ClientPackage, helpersPackage} {
		if name := strings.Replace(file.ImportedAs(importPath), "-", "", 1); name != "" && name != "." && name != "_" && !qualifies(file, name) {
			unused = append(unused, importPath)
		}
	}
	if err := file.EditImports(added, unused...); err != nil {
		return err
	}
	return file.Save(c.files)
}

func qualifies(file *gosource.File, name string) bool {
	for node := range ast.Preorder(file.File) {
		if selector, ok := node.(*ast.SelectorExpr); ok && file.Text(selector.X) == name {
			return true
		}
	}
	return false
}

const mutatorFile = `%spackage %s

import %s%q

// %s writes through Server-Side Apply. Renaming its field owner strands the fields
// that the old name owns, unless you list the old name in MigrateFrom.
var %[5]s = %s.Mutator{FieldOwner: %q}
`

// declareMutator gives the package of a file the variable that its fixes use, in a file of its own.
func (c *conversion) declareMutator(p pass, beside string, fixes []analysis.SuggestedFix) error {
	name, dir := p.mutator(), filepath.Dir(beside)
	if !calls(fixes, name) || p.Pkg.Scope().Lookup(name) != nil || slices.Contains(c.declaredIn, dir) {
		return nil
	}
	path := filepath.Join(dir, "ssa_mutator.go")
	if exists, _ := afero.Exists(c.files, path); exists {
		return fmt.Errorf("%s is where the field owner goes; move or rename it", path)
	}
	neighbour, err := gosource.Parse(c.files, beside)
	if err != nil {
		return err
	}
	var licence, alias string
	if comments := neighbour.Comments; len(comments) > 0 && comments[0].End() < neighbour.Package && comments[0] != neighbour.Doc && comments[0].Text() != "" {
		licence = neighbour.Text(comments[0]) + "\n\n"
	}
	qualifier := "mutate"
	if p.Pkg.Scope().Lookup(qualifier) != nil {
		qualifier, alias = "ssamutate", "ssamutate "
	}
	c.FieldOwner, c.declaredIn = c.fieldOwner, append(c.declaredIn, dir)
	return atomicfile.Write(c.files, path, fmt.Appendf(nil, mutatorFile, licence, p.Pkg.Name(), alias, c.applyPath+"/mutate", name, qualifier, c.fieldOwner), 0o644)
}
