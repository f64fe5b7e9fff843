package applygen

import (
	"cmp"
	"fmt"
	"go/types"
	"path"
	"path/filepath"
	"slices"

	"k8s.io/code-generator/cmd/client-gen/generators/util"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/loader"
	"sigs.k8s.io/controller-tools/pkg/markers"
)

const (
	generateMarker = "kubebuilder:ac:generate"
	outputMarker   = "kubebuilder:ac:output:package"
	rootMarker     = "kubebuilder:object:root"
	resourceMarker = "kubebuilder:resource"

	genclient     = "genclient"
	nonNamespaced = "genclient:nonNamespaced"
	noStatus      = "genclient:noStatus"
	clientMethod  = "genclient:method"
)

// mergeMarkers are the CRD markers that bear on how an object merges. The rest are not parsed,
// so the project is free to use those of any controller-gen release.
var mergeMarkers = []string{
	"groupName", "versionName", resourceMarker, "default", "kubebuilder:default",
	"listType", "listMapKey", "k8s:listType", "k8s:listMapKey", "mapType", "structType",
	"kubebuilder:pruning:PreserveUnknownFields", "kubebuilder:validation:XPreserveUnknownFields",
	"kubebuilder:validation:Schemaless", "kubebuilder:validation:Type", "kubebuilder:validation:XIntOrString",
	"kubebuilder:validation:EmbeddedResource", "kubebuilder:validation:XEmbeddedResource",
}

// rawMarker takes a marker's arguments as they stand.
type rawMarker string

// ParseMarker implements controller-tools' hook for markers with a syntax of their own.
func (m *rawMarker) ParseMarker(_, _, arguments string) error {
	*m = rawMarker(arguments)
	return nil
}

func newCollector() (*markers.Collector, error) {
	registry := &markers.Registry{}
	definitions := []*markers.Definition{
		markers.Must(markers.MakeDefinition(generateMarker, markers.DescribesPackage, false)),
		markers.Must(markers.MakeDefinition(generateMarker, markers.DescribesType, false)),
		markers.Must(markers.MakeDefinition(outputMarker, markers.DescribesPackage, "")),
	}
	for _, name := range []string{rootMarker, genclient, nonNamespaced, noStatus, clientMethod} {
		definitions = append(definitions, markers.Must(markers.MakeDefinition(name, markers.DescribesType, rawMarker(""))))
	}
	for _, known := range crdmarkers.AllDefinitions {
		if slices.Contains(mergeMarkers, known.Name) {
			definitions = append(definitions, known.Definition)
		}
	}
	return &markers.Collector{Registry: registry}, markers.RegisterAll(registry, definitions...)
}

// apiPackage is a package with at least one kind that gets an apply configuration.
type apiPackage struct {
	*loader.Package
	group, version       string
	outputDir, outputPkg string
	kinds                []kind
}

type kind struct {
	name *types.TypeName
	tags []string // what applyconfiguration-gen expects in the type's comment
}

// readMarkers returns nil for a package in which no kind is enabled.
func readMarkers(collector *markers.Collector, pkg *loader.Package) (*apiPackage, error) {
	pkgMarkers, err := markers.PackageMarkers(collector, pkg)
	if err != nil {
		return nil, err
	}
	group, hasGroup := pkgMarkers.Get("groupName").(string)
	version, _ := pkgMarkers.Get("versionName").(string)
	output, _ := pkgMarkers.Get(outputMarker).(string)
	output = cmp.Or(output, "applyconfiguration")
	api := &apiPackage{
		Package:   pkg,
		group:     group,
		version:   cmp.Or(version, pkg.Name),
		outputDir: filepath.Join(pkg.Dir, output),
		outputPkg: path.Join(pkg.PkgPath, output),
	}

	wholePackage, _ := pkgMarkers.Get(generateMarker).(bool)
	err = markers.EachType(collector, pkg, func(info *markers.TypeInfo) {
		enabled, explicit := info.Markers.Get(generateMarker).(bool)
		if !explicit {
			enabled = wholePackage && slices.ContainsFunc([]string{rootMarker, resourceMarker, genclient},
				func(name string) bool { return info.Markers.Get(name) != nil })
		}
		name, _ := pkg.TypesInfo.Defs[info.RawSpec.Name].(*types.TypeName)
		if enabled && name != nil && !name.IsAlias() && isObject(name.Type()) {
			api.kinds = append(api.kinds, kind{name: name, tags: clientTags(info.Markers)})
		}
	})
	switch {
	case err != nil || len(api.kinds) == 0:
		return nil, err
	case !hasGroup:
		return nil, loader.ErrFromNode(fmt.Errorf("package %s has no +groupName marker", pkg.Name), pkg.Syntax[0].Name)
	}
	return api, nil
}

// isObject reports whether t embeds both TypeMeta and ObjectMeta, at any depth.
func isObject(t types.Type) bool {
	return !slices.ContainsFunc([]string{typeMeta, objectMeta}, func(name string) bool {
		field, _, _ := types.LookupFieldOrMethod(t, true, nil, name)
		return field == nil || !isMeta(field.Type(), name)
	})
}

// clientTags passes on only the tags that shape the output: the library exits on one that it cannot read.
func clientTags(values markers.MarkerValues) []string {
	tags := []string{"+" + genclient}
	resource, _ := values.Get(resourceMarker).(crdmarkers.Resource)
	if resource.Scope == "Cluster" || values.Get(nonNamespaced) != nil {
		tags = append(tags, "+"+nonNamespaced)
	}
	if values.Get(noStatus) != nil {
		tags = append(tags, "+"+noStatus)
	}
	for _, method := range values[clientMethod] {
		with := append(slices.Clone(tags), fmt.Sprintf("+%s=%s", clientMethod, method))
		if _, err := util.ParseClientGenTags(with); err == nil {
			tags = with
		}
	}
	return tags
}
