package applygen

import (
	"fmt"
	"go/token"
	"go/types"
	"path"
	"slices"
	"strings"

	"k8s.io/code-generator/cmd/applyconfiguration-gen/generators"
	"k8s.io/code-generator/cmd/client-gen/generators/util"
	gengo "k8s.io/gengo/v2/types"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// model is one API package as applyconfiguration-gen is shown it. Every struct that the kinds reach, and
// that client-go has no apply configuration for, is declared to be a type of that package.
type model struct {
	mod     *module
	api     *apiPackage
	pkg     *gengo.Package
	acPath  string
	acs     map[gengo.Name]string  // the package of each struct's apply configuration
	structs map[string]*gengo.Type // by the name of the Go type
	taken   map[string]bool        // type names in lower case, as they name files
	schemas map[string]*spec.Schema
}

// site is the field that refers to a type.
type site struct {
	pos  token.Pos
	name string // of the struct and the field, which is what an anonymous struct is named
}

func newModel(mod *module, api *apiPackage) *model {
	// The library reads the API version, and the output folder, from the end of the package's path.
	pkgPath := path.Join(path.Dir(api.PkgPath), api.version)
	_, subdir := util.ParsePathGroupVersion(pkgPath)
	m := &model{
		mod: mod,
		api: api,
		pkg: &gengo.Package{
			Path:     pkgPath,
			Name:     api.Name,
			Comments: []string{"+groupName=" + api.group},
			Types:    map[string]*gengo.Type{},
		},
		acPath:  path.Join(api.outputPkg, strings.ToLower(subdir)),
		acs:     map[gengo.Name]string{},
		structs: map[string]*gengo.Type{},
		taken:   map[string]bool{},
	}
	// Kinds are declared first, as any of them may be a member of another.
	declared := make([]*gengo.Type, len(api.kinds))
	for i, kind := range api.kinds {
		declared[i] = m.declare(kind.Type.Type(), site{})
		declared[i].SecondClosestCommentLines = kind.tags
	}
	for i, kind := range api.kinds {
		declared[i].Members = m.members(kind.Type.Type(), kind.Type.Name(), true)
	}
	m.schemas = mod.mergeSchemas(api)
	return m
}

// convert restates the type of a field. The library dereferences pointers, and finds a struct's apply
// configuration through one slice or map, but not through more.
func (m *model) convert(t types.Type, at site) *gengo.Type {
	t = types.Unalias(t)
	if named, ok := t.(*types.Named); ok && !m.holdsStruct(t, nil) {
		return m.plain(named, at)
	}
	switch shape := t.Underlying().(type) {
	case *types.Struct:
		return m.structType(t, at)
	case *types.Pointer:
		return &gengo.Type{Kind: gengo.Pointer, Elem: m.convert(deref(shape), at)}
	case *types.Slice:
		return &gengo.Type{Kind: gengo.Slice, Elem: m.element(deref(shape.Elem()), at)}
	case *types.Array:
		m.mod.note(at.pos, "Extract panics on an array; Kubernetes APIs use slices")
		return &gengo.Type{Kind: gengo.Array, Len: shape.Len(), Elem: m.resolve(m.element(shape.Elem(), at))}
	case *types.Map:
		elem := shape.Elem()
		if m.holdsStruct(elem, nil) {
			elem = deref(elem)
		}
		return &gengo.Type{Kind: gengo.Map, Key: m.convert(shape.Key(), at), Elem: m.element(elem, at)}
	case *types.Interface:
		m.mod.note(at.pos, "an interface has no apply configuration, and is sent whole")
		return &gengo.Type{Kind: gengo.Interface}
	case *types.Basic:
		if shape.Kind() == types.Uint64 {
			m.mod.note(at.pos, "Extract panics on a uint64; Kubernetes APIs use int64")
		}
		if shape.Kind() != types.Invalid {
			return &gengo.Type{Kind: gengo.Builtin, Name: gengo.Name{Name: shape.Name()}}
		}
		m.mod.fail(at.pos, "the type of this field is not defined; is it misspelt, or its package not imported?")
	default:
		m.mod.fail(at.pos, "%s cannot be written as JSON; tag the field `json:\"-\"`", t)
	}
	return &gengo.Type{Kind: gengo.Interface}
}

// element converts what a slice or a map holds.
func (m *model) element(t types.Type, at site) *gengo.Type {
	elem := m.convert(t, at)
	if elem.Kind != gengo.Struct {
		return m.resolve(elem)
	}
	return elem
}

// resolve names the apply configuration outright, where the library would not look for it.
func (m *model) resolve(t *gengo.Type) *gengo.Type {
	switch {
	case t.Kind == gengo.Struct:
		return gengo.Ref(m.acs[t.Name], t.Name.Name+generators.ApplyConfigurationTypeSuffix)
	case t.Elem != nil:
		return &gengo.Type{Kind: t.Kind, Key: t.Key, Len: t.Len, Elem: m.resolve(t.Elem)}
	}
	return t
}

// holdsStruct reports whether t is, or is a container of, a struct that gets an apply configuration.
func (m *model) holdsStruct(t types.Type, outer []types.Type) bool {
	t = types.Unalias(t)
	if m.structs[t.String()] != nil {
		return true
	}
	if slices.Contains(outer, t) || m.whyPlain(t) != "" {
		return false
	}
	switch shape := t.Underlying().(type) {
	case *types.Struct:
		_, isNamed := t.(*types.Named)
		return shape.NumFields() > 0 || !isNamed
	case interface{ Elem() types.Type }:
		return m.holdsStruct(shape.Elem(), append(outer, t))
	}
	return false
}

// whyPlain says why a named type cannot be set field by field, or nothing if it can.
func (m *model) whyPlain(t types.Type) string {
	named, ok := t.(*types.Named)
	if !ok {
		return ""
	}
	for _, method := range []string{"MarshalJSON", "MarshalText"} {
		if found, _, _ := types.LookupFieldOrMethod(t, true, nil, method); found != nil {
			return "has its own " + method
		}
	}
	if fields, ok := t.Underlying().(*types.Struct); ok && fields.NumFields() > 0 {
		if !isTagged(fields) {
			return "has no json tags"
		}
		if _, optedOut := m.mod.describe(named.Obj()); optedOut {
			return "is marked +" + generateMarker + "=false"
		}
	}
	return ""
}

// plain refers to a type as it is, or to a stand-in if other modules could not name it.
func (m *model) plain(t *types.Named, at site) *gengo.Type {
	name, why := t.Obj(), m.whyPlain(t)
	if name.Pkg() == nil { // error
		return m.convert(t.Underlying(), at)
	}
	_, isScalar := t.Underlying().(*types.Basic)
	pkgPath := name.Pkg().Path()
	if wellKnown := strings.HasPrefix(pkgPath, "k8s.io/") || !strings.Contains(pkgPath, "."); why != "" &&
		!isScalar && !wellKnown {
		m.mod.note(name.Pos(), fmt.Sprintf("%s %s, so it has no apply configuration, and is sent whole", name.Name(), why))
	}

	nameable := name.Exported() && (pkgPath == m.api.PkgPath || !slices.Contains(strings.Split(pkgPath, "/"), "internal"))
	var args []string
	for arg := range t.TypeArgs().Types() {
		_, isBasic := types.Unalias(arg).(*types.Basic)
		nameable = nameable && isBasic
		args = append(args, types.Unalias(arg).String())
	}
	switch {
	case nameable && args != nil:
		return gengo.Ref(pkgPath, fmt.Sprintf("%s[%s]", name.Name(), strings.Join(args, ", ")))
	case nameable:
		return gengo.Ref(pkgPath, name.Name())
	case why == "" && !refersTo(t.Underlying(), t):
		return m.convert(t.Underlying(), at)
	}
	return gengo.Ref("encoding/json", "RawMessage")
}

func (m *model) structType(t types.Type, at site) *gengo.Type {
	if known := m.structs[t.String()]; known != nil {
		return known
	}
	if named, ok := t.(*types.Named); ok {
		if acPath, ok := m.mod.clientGoPackage(named.Obj()); ok {
			builtin := &gengo.Type{Kind: gengo.Struct, Name: gengo.Name{Package: named.Obj().Pkg().Path(), Name: named.Obj().Name()}}
			m.structs[t.String()], m.acs[builtin.Name] = builtin, acPath
			if isMeta(t, typeMeta) || isMeta(t, objectMeta) { // their setters are repeated on the outer type
				builtin.Members = m.members(t, builtin.Name.Name, false)
			}
			return builtin
		}
	}
	declared := m.declare(t, at)
	declared.Members = m.members(t, declared.Name.Name, false)
	return declared
}

// declare adds a struct to the package, as yet without members.
func (m *model) declare(t types.Type, at site) *gengo.Type {
	declared := &gengo.Type{Kind: gengo.Struct, Name: gengo.Name{Package: m.api.PkgPath, Name: m.claimName(t, at)}}
	if named, ok := t.(*types.Named); ok {
		declared.CommentLines, _ = m.mod.describe(named.Obj())
	}
	m.structs[t.String()] = declared
	m.pkg.Types[declared.Name.Name] = declared
	m.acs[declared.Name] = m.acPath
	return declared
}

func deref(t types.Type) types.Type {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		return deref(pointer.Elem())
	}
	return types.Unalias(t)
}

// refersTo reports whether the container t holds target, at any depth.
func refersTo(t, target types.Type) bool {
	container, ok := types.Unalias(t).(interface{ Elem() types.Type })
	return types.Identical(t, target) || ok && refersTo(container.Elem(), target)
}
