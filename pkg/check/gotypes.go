package check

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
)

const objectMeta = "k8s.io/apimachinery/pkg/apis/meta/v1.ObjectMeta"

// goKind is a kind as the project declares it.
type goKind struct {
	name   *types.TypeName
	source *goSource
	// wantsConfiguration is set if markers ask for an apply configuration.
	wantsConfiguration bool
}

// goSource is the loaded packages of one module.
type goSource struct {
	dir      string
	fset     *token.FileSet
	packages []*packages.Package
	// markers has an entry for each type and field of those packages, and so tells them from foreign ones.
	markers        map[token.Pos]gosource.Markers
	packageMarkers map[*types.Package]gosource.Markers
	keepsMetadata  func() bool
}

func (s *goSource) indexMarkers() {
	s.markers, s.packageMarkers = map[token.Pos]gosource.Markers{}, map[*types.Package]gosource.Markers{}
	for _, pkg := range s.packages {
		for _, syntax := range pkg.Syntax {
			file := &gosource.File{File: syntax}
			s.packageMarkers[pkg.Types] = append(s.packageMarkers[pkg.Types], file.PackageMarkers()...)
			for spec, markers := range file.Types() {
				s.markers[spec.Name.Pos()] = markers
				if fields, ok := spec.Type.(*ast.StructType); ok {
					s.indexFields(file, fields.Fields)
				}
			}
		}
	}
}

func (s *goSource) indexFields(file *gosource.File, fields *ast.FieldList) {
	from := fields.Opening
	for _, field := range fields.List {
		markers := file.MarkersBetween(from, field.Pos(), 2)
		for node := range ast.Preorder(field) { // an embedded field stands where the name of its type does
			if name, ok := node.(*ast.Ident); ok {
				s.markers[name.Pos()] = markers
			}
		}
		if from = field.End(); field.Comment != nil {
			from = field.Comment.End()
		}
	}
}

// kinds reads each kind that a CRD would be generated for.
func (s *goSource) kinds() (all []*apiVersion) {
	for _, pkg := range s.packages {
		pkgMarkers := s.packageMarkers[pkg.Types]
		if !pkgMarkers.IsAPIPackage() {
			continue
		}
		for _, name := range pkg.Types.Scope().Names() {
			typeName, ok := pkg.Types.Scope().Lookup(name).(*types.TypeName)
			if !ok || typeName.IsAlias() {
				continue
			}
			markers := s.markers[typeName.Pos()]
			if !markers.IsRoot() ||
				!slices.ContainsFunc(jsonFields(typeName.Type()), func(f jsonField) bool { return f.key == metadata && f.isMetadata() }) {
				continue
			}
			generate := cmp.Or(markers.Value(gosource.GenerateMarker), pkgMarkers.Value(gosource.GenerateMarker))
			v := &apiVersion{gvk: pkgMarkers.GroupVersion(pkg.Name).WithKind(name), inGo: &goKind{typeName, s, generate == "true"}}
			s.readStruct(v, typeName.Type(), "", false, nil)
			all = append(all, v)
		}
	}
	return all
}

// markersOf returns a field's markers, then those of its type.
func (s *goSource) markersOf(field jsonField) gosource.Markers {
	markers := s.markers[field.Pos()]
	if named, ok := deref(field.Type()).(*types.Named); ok {
		markers = slices.Concat(markers, s.markers[named.Obj().Pos()])
	}
	return markers
}

func (s *goSource) readStruct(v *apiVersion, t types.Type, path string, ownedWhole bool, outer []types.Type) {
	if slices.Contains(outer, t) {
		return
	}
	for _, field := range jsonFields(t) {
		markers := s.markersOf(field)
		if _, isOurs := s.markers[field.Pos()]; !isOurs || markers.Find("kubebuilder:validation:Schemaless") != nil {
			continue
		}
		value, below := deref(field.Type()), path+"."+field.key
		whole := ownedWhole || markers.Value("structType") == atomic || markers.Value("mapType") == atomic
		switch shape := value.Underlying().(type) {
		case *types.Slice:
			list := s.readList(field, deref(shape.Elem()))
			// The markers of a list type of another project are not known.
			if named, isNamed := value.(*types.Named); list.listType != "" || !isNamed || s.isOurs(named.Obj()) {
				list.path, list.ownedWhole = below, ownedWhole
				v.lists = append(v.lists, list)
			}
			value, below, whole = deref(shape.Elem()), below+"[]", whole || list.listType != mapList
		case *types.Map:
			value, below = deref(shape.Elem()), below+".*"
		}
		if markers.Find("kubebuilder:pruning:PreserveUnknownFields") != nil || markers.Find("kubebuilder:validation:EmbeddedResource") != nil {
			continue
		}
		if (path != "" || field.key != metadata) && s.bringsMetadata(value) && !s.keepsMetadata() {
			v.pruned = append(v.pruned, s.fset.Position(field.Pos()))
		}
		s.readStruct(v, value, below, whole, append(outer, t))
	}
}

func (s *goSource) isOurs(obj types.Object) bool {
	_, ok := s.markers[obj.Pos()]
	return ok
}

// bringsMetadata reports whether t is ObjectMeta, or a foreign template or the spec of one.
func (s *goSource) bringsMetadata(t types.Type) bool {
	return t.String() == objectMeta || slices.ContainsFunc(jsonFields(t), func(f jsonField) bool {
		return !s.isOurs(f) && (f.isMetadata() || f.key == "template" && s.bringsMetadata(deref(f.Type())))
	})
}

func (s *goSource) readList(field jsonField, element types.Type) apiList {
	markers := s.markersOf(field)
	list := apiList{
		pos: s.fset.Position(field.Pos()), name: field.key,
		listType: cmp.Or(markers.Value("listType"), markers.Value("k8s:listType")),
	}
	for _, marker := range markers {
		if key, ok := strings.CutPrefix(strings.TrimPrefix(gosource.MarkerText(marker), "k8s:"), "listMapKey="); ok {
			if key = strings.Trim(key, `"`); !slices.Contains(list.keys, key) {
				list.keys = append(list.keys, key)
			}
		}
	}
	for _, member := range jsonFields(element) {
		if list.fields == nil {
			list.fields = map[string]bool{}
		}
		list.fields[member.key] = !s.isOurs(member) || s.isAlwaysSet(member)
	}
	return list
}

// isAlwaysSet follows controller-gen's rules for whether a field is required or defaulted.
func (s *goSource) isAlwaysSet(field jsonField) bool {
	has := func(prefixes ...string) bool {
		return slices.ContainsFunc(s.markers[field.Pos()], func(marker *ast.Comment) bool {
			return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(gosource.MarkerText(marker), prefix) })
		})
	}
	switch {
	case has("default=", "kubebuilder:default", "kubebuilder:validation:Required"):
		return true
	case has("optional", "k8s:optional", "kubebuilder:validation:Optional"):
		return false
	}
	return has("required", "k8s:required") ||
		!field.omitted && s.packageMarkers[field.Pkg()].Find("kubebuilder:validation:Optional") == nil
}

// jsonField is a field of a struct, or of one that it inlines.
type jsonField struct {
	*types.Var
	key     string
	omitted bool // when empty
}

func (f jsonField) isMetadata() bool { return deref(f.Type()).String() == objectMeta }

// jsonFields returns nothing for a type that is not written as a JSON object of its fields.
func jsonFields(t types.Type, outer ...types.Type) (fields []jsonField) {
	all, isStruct := t.Underlying().(*types.Struct)
	if marshal, _, _ := types.LookupFieldOrMethod(t, true, nil, "MarshalJSON"); !isStruct || marshal != nil || slices.Contains(outer, t) {
		return nil
	}
	for i := range all.NumFields() {
		tag, isTagged := reflect.StructTag(all.Tag(i)).Lookup("json")
		key, options, _ := strings.Cut(tag, ",")
		if field := all.Field(i); key == "" && field.Embedded() && isTagged {
			fields = append(fields, jsonFields(deref(field.Type()), append(outer, t)...)...)
		} else if key != "" && tag != "-" {
			fields = append(fields, jsonField{field, key, strings.Contains(options, "omit")})
		}
	}
	return fields
}

func deref(t types.Type) types.Type {
	if pointer, ok := types.Unalias(t).(*types.Pointer); ok {
		return deref(pointer.Elem())
	}
	return types.Unalias(t)
}
