package gosource

import (
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/ast/astutil"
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

// ImportPath returns the package that the file knows by a name, or nothing.
func (f *File) ImportPath(name string) string {
	for _, spec := range f.Imports {
		if importPath, _ := String(spec.Path); ImportName(spec) == name {
			return importPath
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

// EditImports imports packages, by path, under the given names, and drops others. No line but those of the imports changes.
func (f *File) EditImports(names map[string]string, dropped ...string) error {
	if len(names)+len(dropped) == 0 {
		return nil
	}
	end := f.Name.End()
	for _, decl := range f.Decls {
		if block, ok := decl.(*ast.GenDecl); ok && block.Tok == token.IMPORT {
			end = block.End()
		}
	}
	fset := token.NewFileSet()
	head, err := parser.ParseFile(fset, f.Path, f.text[f.offset(f.Package):f.offset(end)], parser.ParseComments)
	if err != nil {
		return err
	}
	for _, importPath := range slices.Sorted(maps.Keys(names)) {
		if name := names[importPath]; name == path.Base(importPath) {
			astutil.AddImport(fset, head, importPath)
		} else {
			astutil.AddNamedImport(fset, head, name, importPath)
		}
	}
	for _, spec := range slices.Clone(head.Imports) {
		if importPath, _ := strconv.Unquote(spec.Path.Value); slices.Contains(dropped, importPath) && spec.Name != nil {
			astutil.DeleteNamedImport(fset, head, spec.Name.Name, importPath)
		} else if slices.Contains(dropped, importPath) {
			astutil.DeleteImport(fset, head, importPath)
		}
	}
	var text strings.Builder
	err = format.Node(&text, fset, head)
	f.Replace(f.Package, end, strings.TrimSuffix(text.String(), "\n"))
	return err
}
