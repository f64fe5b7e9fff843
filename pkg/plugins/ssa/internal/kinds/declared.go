package kinds

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/token"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// Declaration is a kind as the project's source has it. PROJECT may be stale, or may not know the kind.
type Declaration struct {
	Kind
	File    *gosource.File
	Pos     token.Pos
	Markers gosource.Markers
	Owner   *Package
}

// Package is a folder with a +groupName marker.
type Package struct {
	Files []*gosource.File
	Kinds []Declaration
	// GroupFile is the file that has that marker, and Markers are those that stand above a package clause.
	GroupFile *gosource.File
	Markers   gosource.Markers
}

// Declared finds the project's kinds.
func Declared(files afero.Fs) ([]Declaration, error) {
	byDir, isAPI := map[string][]string{}, map[string]bool{}
	err := project.Walk(files, func(path string) error {
		src, err := afero.ReadFile(files, path)
		if dir := filepath.Dir(path); !strings.HasPrefix(filepath.Base(path), "zz_generated") {
			byDir[dir] = append(byDir[dir], path)
			isAPI[dir] = isAPI[dir] || bytes.Contains(src, []byte("+"+gosource.GroupMarker+"="))
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	var all []Declaration
	for _, dir := range slices.Sorted(maps.Keys(byDir)) {
		if isAPI[dir] {
			pkg, err := ReadPackage(files, byDir[dir])
			if err != nil {
				return nil, err
			}
			all = append(all, pkg.Kinds...)
		}
	}
	return all, nil
}

// ReadPackage finds the kinds in the files of one folder.
func ReadPackage(files afero.Fs, paths []string) (*Package, error) {
	pkg := &Package{}
	for _, path := range paths {
		file, err := gosource.Parse(files, path)
		if err != nil {
			return nil, err
		}
		markers := file.PackageMarkers()
		if markers.Find(gosource.GroupMarker) != nil && pkg.GroupFile == nil {
			pkg.GroupFile, pkg.Markers = file, append(markers, pkg.Markers...)
		} else {
			pkg.Markers = append(pkg.Markers, markers...)
		}
		pkg.Files = append(pkg.Files, file)
	}
	if !pkg.Markers.IsAPIPackage() {
		return pkg, nil
	}
	importPath, err := project.ImportPath(files, filepath.Dir(paths[0]))
	for _, file := range pkg.Files {
		for spec, markers := range file.Types() {
			if !pkg.isKind(spec, markers) {
				continue
			}
			gvk := pkg.Markers.GroupVersion(file.Name.Name).WithKind(spec.Name.Name)
			kind := Kind{GroupVersionKind: gvk, Package: importPath, Namespaced: true}
			kind.ShortGroup, _, _ = strings.Cut(kind.Group, ".")
			for _, marker := range markers {
				text := strings.ReplaceAll(gosource.MarkerText(marker), `"`, "")
				if strings.HasPrefix(text, "kubebuilder:resource:") && strings.Contains(text, "scope=Cluster") {
					kind.Namespaced = false
				}
			}
			pkg.Kinds = append(pkg.Kinds, Declaration{Kind: kind, File: file, Pos: spec.Pos(), Markers: markers, Owner: pkg})
		}
	}
	return pkg, err
}

// isKind asks for more than metadata, which a template inside a spec has too: a marker, or a list type.
func (p *Package) isKind(spec *ast.TypeSpec, markers gosource.Markers) bool {
	isMarked := markers.IsRoot()
	fields, isStruct := spec.Type.(*ast.StructType)
	if !isStruct { // such as `type Gateway v1.Gateway`
		return isMarked && !spec.Assign.IsValid() && !strings.HasSuffix(spec.Name.Name, "List")
	}
	hasMetadata := slices.ContainsFunc(fields.Fields.List, func(field *ast.Field) bool {
		selector, ok := field.Type.(*ast.SelectorExpr)
		return ok && field.Names == nil && selector.Sel.Name == "ObjectMeta" && field.Tag != nil
	})
	return hasMetadata && (isMarked ||
		slices.ContainsFunc(p.Files, func(file *gosource.File) bool { return file.Struct(spec.Name.Name+"List") != nil }))
}

// Select returns the kinds of the given names, in each of their versions, or else all that have not opted out.
func Select(declared []Declaration, names []string) ([]Declaration, error) {
	var all []Kind
	var selected []Declaration
	for _, d := range declared {
		all = append(all, d.Kind)
		isNamed := slices.ContainsFunc(names, func(name string) bool { return matching([]Kind{d.Kind}, name) != nil })
		if isNamed || names == nil && d.Markers.Value(gosource.GenerateMarker) != "false" {
			selected = append(selected, d)
		} else if names == nil {
			slog.Info(fmt.Sprintf("%s is marked +%s=false; name it in --kinds to include it", d.Kind, gosource.GenerateMarker))
		}
	}
	if all == nil {
		return nil, fmt.Errorf("no kind was found: a kind is a struct with metav1.ObjectMeta and +%s=true, "+
			"in a package with +%s; add one with `create api --ssa`", gosource.RootMarker, gosource.GroupMarker)
	}
	for _, name := range names {
		if matching(all, name) == nil {
			return nil, fmt.Errorf("--kinds: the project has no kind %q; it has %s", name, list(all))
		}
	}
	return selected, nil
}
