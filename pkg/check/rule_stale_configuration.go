package check

import (
	"go/ast"
	"go/types"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var staleConfiguration = &Rule{
	Name:     "stale-configuration",
	Severity: Error,
	Summary:  "the apply configuration of a kind is missing, or has other fields than the kind",
	apis: func(report *reporter, all []*apiVersion) {
		const fix = "run `make generate`, or the target that generates apply configurations"
		for _, v := range all {
			if v.inGo == nil {
				continue
			}
			source := v.inGo.source
			config := source.configOf(v)
			if config == nil && v.inGo.wantsConfiguration && !source.hasConfigFile(v) {
				report.at(source.fset.Position(v.inGo.name.Pos()), v.gvk.Kind+" is marked for an apply configuration, and has none", fix)
			} else if config != nil {
				source.compare(v.inGo.name, config.Type(), map[types.Object]bool{}, func(at types.Object, message string) {
					report.at(source.fset.Position(at.Pos()), message, fix)
				})
			}
		}
	},
}

// configOf finds a kind's apply configuration by its constructor, whichever tool generated it.
func (s *goSource) configOf(v *apiVersion) types.Object {
	for _, pkg := range s.packages {
		config, constructor := pkg.Types.Scope().Lookup(v.gvk.Kind+goanalysis.ConfigSuffix), pkg.Types.Scope().Lookup(v.gvk.Kind)
		if function, ok := constructor.(*types.Func); ok && config != nil && function.Scope() != nil {
			for _, file := range pkg.Syntax {
				for node := range ast.Preorder(file) {
					if literal, ok := node.(*ast.BasicLit); ok && function.Scope().Contains(literal.Pos()) &&
						literal.Value == strconv.Quote(v.gvk.GroupVersion().String()) {
						return config
					}
				}
			}
		}
	}
	return nil
}

func (s *goSource) compare(name *types.TypeName, config types.Type, seen map[types.Object]bool, differs func(types.Object, string)) {
	if seen[name] || !s.isOurs(name) {
		return
	}
	seen[name] = true
	fields, generated := jsonFields(name.Type()), jsonFields(config)
	for _, field := range fields {
		i := slices.IndexFunc(generated, func(other jsonField) bool { return other.key == field.key })
		if i < 0 {
			if s.isOurs(field) && field.Exported() {
				differs(field, "the apply configuration lacks "+field.key+", so no one can apply it")
			}
			continue
		}
		want, have := innermost(field.Type()), innermost(generated[i].Type())
		wantBasic, isBasic := want.(*types.Basic)
		if named, ok := want.(*types.Named); ok && goanalysis.IsConfig(have) {
			s.compare(named.Obj(), have, seen, differs)
		} else if isBasic && wantBasic.Kind() != types.Invalid && !types.Identical(want, have) {
			differs(field, "the apply configuration has "+field.key+" with another type")
		}
	}
	for _, field := range generated {
		// Without their dependencies the inlined fields are unknown.
		if s.compiles(name) && fields != nil && !slices.ContainsFunc(fields, func(other jsonField) bool {
			return other.key == field.key
		}) && field.key != field.Name() {
			differs(name, "the apply configuration still has "+field.key+", which the API server refuses")
		}
	}
}

func (s *goSource) compiles(name *types.TypeName) bool {
	return slices.ContainsFunc(s.packages, func(pkg *packages.Package) bool { return pkg.Types == name.Pkg() && pkg.Errors == nil })
}

// innermost returns what a pointer, a slice or a map holds, at any depth.
func innermost(t types.Type) types.Type {
	for range 8 { // a type may hold itself
		if container, ok := t.Underlying().(interface{ Elem() types.Type }); ok {
			t = container.Elem()
		}
	}
	return types.Unalias(t)
}

// hasConfigFile covers an apply configuration that lies outside the paths that are checked.
func (s *goSource) hasConfigFile(v *apiVersion) bool {
	return slices.ContainsFunc(moduleFiles(s.dir, func(name string) bool { return strings.EqualFold(name, v.gvk.Kind+".go") }),
		func(text string) bool {
			return strings.Contains(text, "WithAPIVersion("+strconv.Quote(v.gvk.GroupVersion().String()))
		})
}
