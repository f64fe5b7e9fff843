package goanalysis

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/token"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/go/packages"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"
	"sigs.k8s.io/controller-tools/pkg/rbac"
)

// Markers are those of a package, a type or a field, as controller-gen reads them.
type Markers markers.MarkerValues

// Has reports whether there is a marker of any of the names.
func (m Markers) Has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return len(m[name]) > 0 })
}

// Values returns the arguments of the markers of these names, each once.
func (m Markers) Values(names ...string) (values []string) {
	for _, name := range names {
		for _, value := range m[name] {
			if text := fmt.Sprint(value); !slices.Contains(values, text) {
				values = append(values, text)
			}
		}
	}
	return values
}

// Value returns the first of the Values, or nothing.
func (m Markers) Value(names ...string) string { return cmp.Or(m.Values(names...)...) }

// ReadMarkers parses the CRD markers of the given names, so that a project may use others of any release.
// The result has an entry for the package, at token.NoPos, and for each of its types and fields, at the name.
func ReadMarkers(pkg *packages.Package, names []string) (map[token.Pos]Markers, error) {
	collector := &markers.Collector{Registry: &markers.Registry{}}
	for _, known := range crdmarkers.AllDefinitions {
		if slices.Contains(names, known.Name) {
			if err := collector.Register(known.Definition); err != nil {
				return nil, err
			}
		}
	}
	parsed := &loader.Package{Package: pkg}
	ofPackage, err := markers.PackageMarkers(collector, parsed)
	if err != nil {
		return nil, err
	}
	all := map[token.Pos]Markers{token.NoPos: Markers(ofPackage)}
	return all, markers.EachType(collector, parsed, func(info *markers.TypeInfo) {
		all[info.RawSpec.Name.Pos()] = Markers(info.Markers)
		for _, field := range info.Fields {
			for node := range ast.Preorder(field.RawField) { // an embedded field stands where the name of its type does
				if name, ok := node.(*ast.Ident); ok {
					all[name.Pos()] = Markers(field.Markers)
				}
			}
		}
	})
}

var rbacMarker = regexp.MustCompile(`(?m)^\s*//\s*(\+kubebuilder:rbac:.*\S)`)

// RBACRules returns the rules that the markers in Go source grant. One that does not parse grants nothing.
func RBACRules(src string) (rules []rbac.Rule) {
	if !strings.Contains(src, "+kubebuilder:rbac:") {
		return nil
	}
	for _, marker := range rbacMarker.FindAllStringSubmatch(src, -1) {
		if rule, err := rbac.RuleDefinition.Parse(marker[1]); err == nil {
			rules = append(rules, rule.(rbac.Rule))
		}
	}
	return rules
}
