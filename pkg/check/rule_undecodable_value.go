package check

import (
	"go/token"
	"go/types"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/goanalysis"
)

var undecodableValue = &Rule{
	Name:     "undecodable-value",
	Severity: Warning,
	Summary:  "the CRD accepts a value that the Go type cannot decode",
	apis: func(report *reporter, all []*apiVersion) {
		for _, v := range all {
			fields := slices.DeleteFunc(slices.Clone(v.undecodable), func(f undecodableField) bool {
				return strings.HasPrefix(f.path, ".status") // Users do not write the status.
			})
			if v.inGo == nil && len(fields) > 1 { // One pod template has dozens, and they have one fix.
				fields = fields[:1]
			}
			for _, field := range fields {
				fix := v.forSource("add +kubebuilder:validation:Minimum and Maximum",
					"give each int32 a minimum and a maximum, or make the manager with diff.NewManager")
				if field.isForeign {
					fix = "make the manager with diff.NewManager, as `edit --ssa` does, so that such an object stops only itself"
				}
				report.at(field.pos, field.path[1:]+" accepts a value that its Go type cannot decode, and one such object can stop the operator for all", fix)
			}
		}
	},
}

// undecodableField is a field whose schema allows more than its Go type holds.
type undecodableField struct {
	pos  token.Position
	path string
	// isForeign is true if the cause is inside another project's type, to which no marker can be added.
	isForeign bool
}

const validationMarker = "kubebuilder:validation:"

var (
	minimumMarkers = []string{validationMarker + "Minimum", validationMarker + "items:Minimum", "k8s:minimum"}
	maximumMarkers = []string{validationMarker + "Maximum", validationMarker + "items:Maximum", "k8s:maximum"}
	// limitMarkers may rule out the values in another way.
	limitMarkers = []string{
		validationMarker + "Enum", validationMarker + "items:Enum", validationMarker + "Pattern", validationMarker + "XValidation",
	}
	// parsedTypes have a schema that says less than their UnmarshalJSON requires.
	parsedTypes = []string{"k8s.io/apimachinery/pkg/apis/meta/v1.Duration", "k8s.io/apimachinery/pkg/util/intstr.IntOrString"}
)

// noteUndecodable takes a field of the project's, and the type of its value or of its items.
func (s *goSource) noteUndecodable(v *apiVersion, field jsonField, value types.Type, path string) {
	markers := s.markersOf(field)
	if named, isNamed := value.(*types.Named); isNamed && !markers.Has(slices.Concat(minimumMarkers, maximumMarkers, limitMarkers)...) {
		markers = s.markers[named.Obj().Pos()]
	}
	isBounded := markers.Has(minimumMarkers...) && markers.Has(maximumMarkers...)
	isBytes := types.Identical(goanalysis.Deref(field.Type()).Underlying(), types.NewSlice(types.Typ[types.Byte]))
	if isBounded || isBytes || markers.Has(limitMarkers...) || path == "."+metadata {
		return
	}
	found := undecodableField{pos: s.fset.Position(field.Pos()), path: path}
	if isNarrowInteger(value) {
		v.undecodable = append(v.undecodable, found)
	} else if s.holdsForeignUndecodable(value, nil) && !s.isManagerProtected() {
		found.isForeign = true
		v.undecodable = append(v.undecodable, found)
	}
}

// isNarrowInteger reports whether t holds less than the 64 signed bits that the API server stores.
func isNarrowInteger(t types.Type) bool {
	basic, isBasic := t.Underlying().(*types.Basic)
	return isBasic && basic.Info()&types.IsInteger != 0 && basic.Kind() != types.Int && basic.Kind() != types.Int64
}

func (s *goSource) holdsForeignUndecodable(t types.Type, outer []types.Type) bool {
	if slices.Contains(parsedTypes, t.String()) {
		return true
	}
	if slices.Contains(outer, t) {
		return false
	}
	return slices.ContainsFunc(jsonFields(t), func(field jsonField) bool {
		value := goanalysis.Deref(field.Type())
		if collection, isCollection := value.Underlying().(interface{ Elem() types.Type }); isCollection {
			value = goanalysis.Deref(collection.Elem())
		}
		isNarrow := isNarrowInteger(value) && value != types.Typ[types.Byte]
		return !s.isOurs(field) && (isNarrow || s.holdsForeignUndecodable(value, append(outer, t)))
	})
}

// isUnboundedInt32 reports whether the schema of a CRD's field leaves one side open.
func isUnboundedInt32(node *yaml.Node) bool {
	isBounded := get(node, "minimum") != nil && get(node, "maximum") != nil
	isLimited := get(node, "enum") != nil || get(node, "x-kubernetes-validations") != nil
	return text(get(node, "format")) == "int32" && !isBounded && !isLimited
}
