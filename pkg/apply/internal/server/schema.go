package server

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Schema returns the OpenAPI schema of a custom kind. It asks discovery, which takes no rights, once for each kind.
// A client with no manager gets nil.
func (s *Client) Schema(gvk schema.GroupVersionKind) (content.Map, error) {
	if s.cluster.Manager == nil {
		return nil, nil
	}
	if known, ok := s.cluster.schemas.Load(gvk); ok {
		return known.(content.Map), nil
	}
	document, err := s.openAPI(gvk.GroupVersion())
	if err != nil {
		return nil, err
	}
	isOfKind := func(kind content.Value) bool {
		return content.Equal(kind, content.Map{"group": gvk.Group, "version": gvk.Version, "kind": gvk.Kind})
	}
	for _, found := range content.AsMap(content.Field(document, "components", "schemas")) {
		if slices.ContainsFunc(content.AsList(content.Field(found, "x-kubernetes-group-version-kind")), isOfKind) {
			s.cluster.schemas.Store(gvk, found)
			return content.AsMap(found), nil
		}
	}
	return nil, fmt.Errorf("the API server has not published the schema of %s yet", gvk.Kind)
}

// openAPI returns nil for a version that is not published.
func (s *Client) openAPI(version schema.GroupVersion) (document content.Map, err error) {
	api, err := s.discovery()
	if err != nil {
		return nil, err
	}
	paths, err := api.OpenAPIV3().Paths()
	path, isPublished := paths["apis/"+version.String()]
	if !isPublished {
		return nil, err
	}
	data, err := path.Schema(runtime.ContentTypeJSON)
	if err != nil {
		return nil, err
	}
	return document, utiljson.Unmarshal(data, &document)
}
