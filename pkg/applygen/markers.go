package applygen

import (
	"fmt"
	"slices"

	"k8s.io/code-generator/cmd/client-gen/generators/util"
	crdmarkers "sigs.k8s.io/controller-tools/pkg/crd/markers"
	"sigs.k8s.io/controller-tools/pkg/markers"
)

const (
	generateMarker = "kubebuilder:ac:generate"
	outputMarker   = "kubebuilder:ac:output:package"
	rootMarker     = "kubebuilder:object:root"
	resourceMarker = "kubebuilder:resource"
	statusMarker   = "kubebuilder:subresource:status"
	skipMarker     = "kubebuilder:skip"

	genclient     = "genclient"
	nonNamespaced = "genclient:nonNamespaced"
	noStatus      = "genclient:noStatus"
	clientMethod  = "genclient:method"
)

// kindMarkers are the CRD markers that say what a kind is, and mergeMarkers those that bear on how it merges.
// The rest are not parsed, so the project is free to use those of any controller-gen release.
var (
	kindMarkers  = []string{"groupName", "versionName", resourceMarker, statusMarker, skipMarker}
	mergeMarkers = []string{
		"default", "kubebuilder:default", "listType", "listMapKey", "k8s:listType", "k8s:listMapKey", "mapType", "structType",
		"kubebuilder:pruning:PreserveUnknownFields", "kubebuilder:validation:XPreserveUnknownFields",
		"kubebuilder:validation:Schemaless", "kubebuilder:validation:Type", "kubebuilder:validation:XIntOrString",
		"kubebuilder:validation:EmbeddedResource", "kubebuilder:validation:XEmbeddedResource",
	}
)

// rawMarker takes a marker's arguments as they stand.
type rawMarker string

// ParseMarker implements controller-tools' hook for markers with a syntax of their own.
func (m *rawMarker) ParseMarker(_, _, arguments string) error {
	*m = rawMarker(arguments)
	return nil
}

func newCollector(more ...string) (*markers.Collector, error) {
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
		if slices.Contains(kindMarkers, known.Name) || slices.Contains(more, known.Name) {
			definitions = append(definitions, known.Definition)
		}
	}
	return &markers.Collector{Registry: registry}, markers.RegisterAll(registry, definitions...)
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
