package gosource

import (
	"errors"
	"go/ast"
	"path"
	"strconv"
)

// ImportedAs returns the name by which the file knows a package, or nothing. An import without
// a name is taken to be named as its folder is.
func (f *File) ImportedAs(importPath string) string {
	for _, spec := range f.Imports {
		if spec.Path.Value == strconv.Quote(importPath) {
			return ImportName(spec)
		}
	}
	return ""
}

// ImportName returns the name that an import declares.
func ImportName(spec *ast.ImportSpec) string {
	if spec.Name != nil {
		return spec.Name.Name
	}
	importPath, _ := strconv.Unquote(spec.Path.Value) // the parser has checked it
	return path.Base(importPath)
}

// AddImport imports a package under a name, in the order that gofmt would give it, among the
// imports that stand with beside. Add several in the order of their paths.
func (f *File) AddImport(name, importPath, beside string) error {
	line := strconv.Quote(importPath)
	if name != path.Base(importPath) {
		line = name + " " + line
	}
	for _, decl := range f.Decls {
		block, ok := decl.(*ast.GenDecl)
		if !ok || !block.Lparen.IsValid() {
			continue
		}
		var group []*ast.ImportSpec
		found := false
		for _, spec := range block.Specs {
			spec, ok := spec.(*ast.ImportSpec)
			if !ok {
				break
			}
			if len(group) > 0 && f.Line(spec.Pos()) > f.Line(group[len(group)-1].End())+1 {
				if found {
					break
				}
				group = nil
			}
			group, found = append(group, spec), found || spec.Path.Value == strconv.Quote(beside)
		}
		if !found {
			continue
		}
		for _, spec := range group {
			if spec.Path.Value > strconv.Quote(importPath) {
				f.InsertAbove(spec.Pos(), line)
				return nil
			}
		}
		last := group[len(group)-1]
		next := f.fset.File(last.End()).LineStart(f.Line(last.End()) + 1)
		f.Replace(next, next, "\t"+line+"\n")
		return nil
	}
	return errors.New("there is no import block with " + beside)
}
