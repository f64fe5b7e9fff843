package applygen

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	"sigs.k8s.io/controller-tools/pkg/crd"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"
)

const (
	metaPackage = "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientGoACs = "k8s.io/client-go/applyconfigurations"
	metaACs     = clientGoACs + "/meta/v1"
)

// module holds the API packages of one Go module, and all that they import.
type module struct {
	apis        []*apiPackage
	fset        *token.FileSet
	parser      *crd.Parser
	packages    map[string]*loader.Package
	clientGoDir string // of its apply configurations

	docs    map[token.Pos]string // of types and fields
	optOuts map[token.Pos]bool   // types marked kubebuilder:ac:generate=false
	indexed map[*types.Package]bool

	notes []string
	errs  []error
}

// load runs `go list` once. Only packages that a type declaration refers to are parsed and checked,
// without function bodies and generated files, so code that does not compile yet is no obstacle.
func (p *project) load(dir string) (*module, error) {
	importPaths := p.apiPackages[dir]
	collector, err := newCollector(mergeMarkers...)
	if err != nil {
		return nil, err
	}
	config := &packages.Config{Dir: dir, Fset: token.NewFileSet(), Env: append(os.Environ(), "CGO_ENABLED=0")}
	roots, err := loader.LoadRootsWithConfig(config, append(importPaths, metaACs)...)
	if err != nil {
		return nil, err
	}
	mod := &module{
		fset: config.Fset,
		parser: &crd.Parser{
			Collector:              collector,
			Checker:                &loader.TypeChecker{NodeFilters: []loader.NodeFilter{isSerialized}},
			AllowDangerousTypes:    true,
			IgnoreUnexportedFields: true,
		},
		packages: map[string]*loader.Package{},
		docs:     map[token.Pos]string{},
		optOuts:  map[token.Pos]bool{},
		indexed:  map[*types.Package]bool{},
	}
	crd.AddKnownTypes(mod.parser)
	for _, root := range roots {
		mod.addPackage(root)
	}
	if mod.clientGoDir, err = p.findClientGo(mod.packages[metaACs]); err != nil {
		return nil, err
	}

	for _, importPath := range importPaths {
		if mod.packages[importPath] == nil {
			return nil, fmt.Errorf("%s: `go list` does not find the package %s", dir, importPath)
		}
		p.parse(mod.packages[importPath], mod.fset)
	}
	for _, importPath := range importPaths {
		pkg := mod.packages[importPath]
		if slices.ContainsFunc(pkg.Errors, func(err packages.Error) bool { return err.Kind != packages.TypeError }) {
			continue
		}
		mod.parser.Checker.Check(pkg)
		if api, err := readKinds(collector, pkg, mod.fset); err != nil {
			pkg.AddError(err)
		} else if api != nil {
			mod.apis = append(mod.apis, api)
		}
	}
	mod.collectErrors(importPaths)
	return mod, nil
}

// parse does what the loader would, but from the project's view of the files.
func (p *project) parse(pkg *loader.Package, fset *token.FileSet) {
	for _, file := range pkg.CompiledGoFiles {
		_, src, err := p.read(file)
		if err == nil {
			var syntax *ast.File
			syntax, err = parser.ParseFile(fset, file, src, parser.ParseComments|parser.SkipObjectResolution)
			pkg.Syntax = append(pkg.Syntax, syntax)
		}
		if err != nil {
			pkg.AddError(err)
		}
	}
}

// findClientGo turns to the main module for an API module that does not require client-go yet.
func (p *project) findClientGo(meta *loader.Package) (string, error) {
	if meta == nil || meta.Dir == "" {
		roots, err := loader.LoadRootsWithConfig(&packages.Config{Dir: p.dir}, metaACs)
		if err != nil || len(roots) == 0 || roots[0].Dir == "" {
			return "", errors.Join(errors.New("apply configurations need k8s.io/client-go: "+
				"run `go get k8s.io/client-go`, at the version of k8s.io/apimachinery"), err)
		}
		meta = roots[0]
	}
	return filepath.Join(meta.Dir, "..", ".."), nil
}

func (m *module) addPackage(pkg *loader.Package) {
	if m.packages[pkg.PkgPath] != nil {
		return
	}
	m.packages[pkg.PkgPath] = pkg
	if strings.HasPrefix(pkg.PkgPath, "k8s.io/") {
		// These hold most of the bytes, and no type.
		pkg.CompiledGoFiles = slices.DeleteFunc(slices.Clone(pkg.CompiledGoFiles), func(file string) bool {
			return slices.Contains([]string{"generated.pb.go", "types_swagger_doc_generated.go"}, filepath.Base(file))
		})
	}
	for _, imported := range pkg.Imports() {
		m.addPackage(imported)
	}
}

// collectErrors leaves out type errors: the model reports those that matter, at the field that has one.
func (m *module) collectErrors(importPaths []string) {
	seen := map[*packages.Package]bool{}
	var visit func(pkg *packages.Package)
	visit = func(pkg *packages.Package) {
		if seen[pkg] {
			return
		}
		seen[pkg] = true
		for _, err := range pkg.Errors {
			if err.Kind != packages.TypeError && !slices.Contains(m.errs, error(err)) {
				m.errs = append(m.errs, err)
			}
		}
		for _, imported := range pkg.Imports {
			if imported.Syntax != nil || imported.Name == "" || slices.ContainsFunc(imported.Errors, isParseError) {
				visit(imported)
			}
		}
	}
	for _, importPath := range importPaths {
		visit(m.packages[importPath].Package)
	}
}

func isParseError(err packages.Error) bool { return err.Kind == packages.ParseError }

// isSerialized tells the type checker which declarations to follow into other packages.
func isSerialized(node ast.Node) bool {
	switch node := node.(type) {
	case *ast.InterfaceType, *ast.FuncType:
		return false
	case *ast.StructType:
		return slices.ContainsFunc(node.Fields.List, func(field *ast.Field) bool {
			_, tagged := loader.ParseAstTag(field.Tag).Lookup("json")
			return tagged || field.Names == nil
		})
	case *ast.Field:
		return loader.ParseAstTag(node.Tag).Get("json") != "-" &&
			(node.Names == nil || slices.ContainsFunc(node.Names, (*ast.Ident).IsExported))
	}
	return true
}

// describe returns the doc comment of a type or a field, and whether it opted out by marker.
func (m *module) describe(obj types.Object) (doc []string, optedOut bool) {
	if pkg := obj.Pkg(); pkg != nil && !m.indexed[pkg] {
		m.indexed[pkg] = true
		m.index(m.packages[pkg.Path()])
	}
	for line := range strings.Lines(m.docs[obj.Pos()]) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "+") {
			doc = append(doc, line)
		}
	}
	return doc, m.optOuts[obj.Pos()]
}

func (m *module) index(pkg *loader.Package) {
	err := markers.EachType(m.parser.Collector, pkg, func(info *markers.TypeInfo) {
		enabled, explicit := info.Markers.Get(generateMarker).(bool)
		m.optOuts[info.RawSpec.Name.Pos()] = explicit && !enabled
		m.docs[info.RawSpec.Name.Pos()] = info.Doc
		for _, field := range info.Fields {
			m.docs[field.RawField.Pos()] = field.Doc
		}
	})
	if list, ok := errors.AsType[loader.ErrList](err); ok {
		for _, err := range list {
			positioned, _ := errors.AsType[loader.PositionedError](err)
			m.fail(positioned.Pos, "%v", err)
		}
	}
}

// clientGoPackage returns the package of client-go that has an apply configuration for name, if one does.
func (m *module) clientGoPackage(name *types.TypeName) (string, bool) {
	groupVersion, isBuiltin := strings.CutPrefix(name.Pkg().Path(), "k8s.io/api/")
	if name.Pkg().Path() == metaPackage {
		groupVersion, isBuiltin = "meta/v1", true
	}
	if !isBuiltin {
		return "", false
	}
	_, err := os.Stat(filepath.Join(m.clientGoDir, groupVersion, strings.ToLower(name.Name())+".go"))
	return path.Join(clientGoACs, groupVersion), err == nil
}

func (m *module) fail(pos token.Pos, format string, args ...any) {
	err := packages.Error{Pos: m.fset.Position(pos).String(), Msg: fmt.Sprintf(format, args...)}
	if !slices.Contains(m.errs, error(err)) {
		m.errs = append(m.errs, err)
	}
}

func (m *module) note(pos token.Pos, text string) {
	if text = fmt.Sprintf("%s: %s", m.fset.Position(pos), text); !slices.Contains(m.notes, text) {
		m.notes = append(m.notes, text)
	}
}
