package check

import (
	"cmp"
	"go/ast"
	"go/token"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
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
	markers        map[token.Pos]goanalysis.Markers
	packageMarkers map[*types.Package]goanalysis.Markers
	keepsMetadata  func() bool
	// isManagerProtected is true if an object that cannot be decoded stops only itself.
	isManagerProtected func() bool
}

// The markers that bear on how an object merges.
var (
	listTypeMarkers  = []string{"listType", "k8s:listType"}
	listKeyMarkers   = []string{"listMapKey", "k8s:listMapKey"}
	mapTypeMarkers   = []string{"structType", "mapType"}
	opaqueMarkers    = []string{"kubebuilder:pruning:PreserveUnknownFields", "kubebuilder:validation:EmbeddedResource"}
	alwaysSetMarkers = []string{"default", "kubebuilder:default", "kubebuilder:validation:Required"}
	optionalMarkers  = []string{"optional", "k8s:optional", "kubebuilder:validation:Optional"}
	requiredMarkers  = []string{"required", "k8s:required"}
	mergeMarkers     = slices.Concat(listTypeMarkers, listKeyMarkers, mapTypeMarkers, opaqueMarkers,
		alwaysSetMarkers, optionalMarkers, requiredMarkers, []string{schemalessMarker})
)

const schemalessMarker = "kubebuilder:validation:Schemaless"

// kinds reads each kind that a CRD would be generated for.
func (s *goSource) kinds() (all []*apiVersion, err error) {
	s.markers, s.packageMarkers = map[token.Pos]goanalysis.Markers{}, map[*types.Package]goanalysis.Markers{}
	var kinds []project.Kind
	for _, pkg := range s.packages {
		if !slices.ContainsFunc(pkg.Syntax, func(file *ast.File) bool { return !ast.IsGenerated(file) }) {
			continue
		}
		markers, markerErr := goanalysis.ReadMarkers(pkg, slices.Concat(mergeMarkers, minimumMarkers, maximumMarkers, limitMarkers))
		found, kindErr := project.KindsOf(pkg)
		s.packageMarkers[pkg.Types], kinds, err = markers[token.NoPos], append(kinds, found...), cmp.Or(err, markerErr, kindErr)
		delete(markers, token.NoPos)
		maps.Copy(s.markers, markers)
	}
	for _, kind := range kinds {
		v := &apiVersion{gvk: kind.GroupVersionKind, inGo: &goKind{kind.Type, s, kind.IsEnabled}}
		s.readStruct(v, kind.Type.Type(), "", false, nil)
		all = append(all, v)
	}
	return all, err
}

// markersOf returns a field's markers, and those of its type that it does not override.
func (s *goSource) markersOf(field jsonField) goanalysis.Markers {
	markers := goanalysis.Markers{}
	if named, ok := goanalysis.Deref(field.Type()).(*types.Named); ok {
		maps.Copy(markers, s.markers[named.Obj().Pos()])
	}
	maps.Copy(markers, s.markers[field.Pos()])
	return markers
}

func (s *goSource) readStruct(v *apiVersion, t types.Type, path string, ownedWhole bool, outer []types.Type) {
	if slices.Contains(outer, t) {
		return
	}
	for _, field := range jsonFields(t) {
		markers := s.markersOf(field)
		if _, isOurs := s.markers[field.Pos()]; !isOurs || markers.Has(schemalessMarker) {
			continue
		}
		value, below := goanalysis.Deref(field.Type()), path+"."+field.key
		whole := ownedWhole || markers.Value(mapTypeMarkers...) == atomic
		switch shape := value.Underlying().(type) {
		case *types.Slice:
			list := s.readList(field, goanalysis.Deref(shape.Elem()))
			// The markers of a list type of another project are not known.
			if named, isNamed := value.(*types.Named); list.listType != "" || !isNamed || s.isOurs(named.Obj()) {
				list.path, list.ownedWhole = below, ownedWhole
				v.lists = append(v.lists, list)
			}
			value, below, whole = goanalysis.Deref(shape.Elem()), below+"[]", whole || list.listType != mapList
		case *types.Map:
			value, below = goanalysis.Deref(shape.Elem()), below+".*"
		}
		s.noteUndecodable(v, field, value, path+"."+field.key)
		if markers.Has(opaqueMarkers...) {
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
		return !s.isOurs(f) && (f.isMetadata() || f.key == "template" && s.bringsMetadata(goanalysis.Deref(f.Type())))
	})
}

func (s *goSource) readList(field jsonField, element types.Type) apiList {
	markers := s.markersOf(field)
	list := apiList{
		pos: s.fset.Position(field.Pos()), name: field.key,
		listType: markers.Value(listTypeMarkers...), keys: markers.Values(listKeyMarkers...),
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
	switch markers := s.markers[field.Pos()]; {
	case markers.Has(alwaysSetMarkers...):
		return true
	case markers.Has(optionalMarkers...):
		return false
	case markers.Has(requiredMarkers...):
		return true
	}
	return !field.omitted && !s.packageMarkers[field.Pkg()].Has(optionalMarkers...)
}

// jsonField is a field of a struct, or of one that it inlines.
type jsonField struct {
	*types.Var
	key     string
	omitted bool // when empty
}

func (f jsonField) isMetadata() bool { return goanalysis.Deref(f.Type()).String() == objectMeta }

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
			fields = append(fields, jsonFields(goanalysis.Deref(field.Type()), append(outer, t)...)...)
		} else if key != "" && tag != "-" {
			fields = append(fields, jsonField{field, key, strings.Contains(options, "omit")})
		}
	}
	return fields
}
