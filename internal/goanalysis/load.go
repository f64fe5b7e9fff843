package goanalysis

import (
	"go/token"
	"os"
	"slices"

	"golang.org/x/tools/go/analysis"
	"golang.org/x/tools/go/packages"
)

// Load type-checks the packages in some folders of a module. It downloads nothing.
// A package that does not compile is returned too, with its errors.
func Load(module string, dirs []string, fset *token.FileSet) ([]*packages.Package, error) {
	loaded, err := packages.Load(&packages.Config{
		Mode: packages.NeedName | packages.NeedFiles | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo | packages.NeedModule,
		Dir:  module,
		Env:  append(os.Environ(), "GOPROXY=off"),
		Fset: fset,
	}, dirs...)
	return slices.DeleteFunc(loaded, func(pkg *packages.Package) bool {
		return len(pkg.GoFiles) == 0 && len(pkg.IgnoredFiles) > 0 // all behind build tags
	}), err
}

// ReadPackage is Read for a package from Load.
func ReadPackage(pkg *packages.Package) *Code {
	pass := &analysis.Pass{Fset: pkg.Fset, Files: pkg.Syntax, Pkg: pkg.Types, TypesInfo: pkg.TypesInfo}
	if pkg.Module != nil {
		pass.Module = &analysis.Module{Path: pkg.Module.Path}
	}
	return Read(pass)
}
