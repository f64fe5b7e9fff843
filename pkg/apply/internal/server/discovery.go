package server

import (
	"context"
	"errors"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Cluster is what the reconciles of one controller share. The zero value suits a client that has no cache.
type Cluster struct {
	// Manager reads past the cache, and asks discovery.
	Manager manager.Manager

	kinds        sync.Map // of schema.GroupVersionKind to Resource
	schemas      sync.Map // of schema.GroupVersionKind to content.Map
	subresources sync.Map // of Target, with no name, to bool
}

// Resource is what a write needs to know of how the server serves a kind.
type Resource struct{ IsNamespaced, IsBuiltin bool }

// IsBuiltin reports whether kube-apiserver itself serves an API group.
func IsBuiltin(group string) bool {
	return clientgoscheme.Scheme.IsGroupRegistered(group) || group == "apiextensions.k8s.io" || group == "apiregistration.k8s.io"
}

// Describe asks the REST mapper for a kind's scope, once.
func (s *Client) Describe(gvk schema.GroupVersionKind) (Resource, error) {
	if kind, ok := s.cluster.kinds.Load(gvk); ok {
		return kind.(Resource), nil
	}
	isNamespaced, err := apiutil.IsGVKNamespaced(gvk, s.client.RESTMapper())
	if err != nil {
		return Resource{}, err
	}
	kind := Resource{IsNamespaced: isNamespaced, IsBuiltin: IsBuiltin(gvk.Group)}
	s.cluster.kinds.Store(gvk, kind)
	return kind, nil
}

// HasSubresource asks discovery, which takes no rights, once for each kind.
// A client with no manager has to ask for the subresource itself.
func (s *Client) HasSubresource(ctx context.Context, t Target, subresource string) (bool, error) {
	if s.cluster.Manager == nil {
		err := s.client.SubResource(subresource).Get(ctx, t.Blank(), &unstructured.Unstructured{})
		return err == nil, client.IgnoreNotFound(err)
	}
	key := Target{GVK: t.GVK, Subresource: subresource}
	if has, ok := s.cluster.subresources.Load(key); ok {
		return has.(bool), nil
	}
	mapping, mapErr := s.client.RESTMapper().RESTMapping(t.GVK.GroupKind(), t.GVK.Version)
	served, err := s.resources(t.GVK.GroupVersion())
	if err := errors.Join(mapErr, err); err != nil {
		return false, err
	}
	has := slices.ContainsFunc(served, func(r metav1.APIResource) bool { return r.Name == mapping.Resource.Resource+"/"+subresource })
	s.cluster.subresources.Store(key, has)
	return has, nil
}

// Versions returns those at which a kind is served. The REST mapper, which stands in for a manager, may be out of date.
func (s *Client) Versions(kind schema.GroupKind) (versions []string, err error) {
	if s.cluster.Manager == nil {
		mappings, err := s.client.RESTMapper().RESTMappings(kind)
		for _, mapping := range mappings {
			versions = append(versions, mapping.GroupVersionKind.Version)
		}
		if meta.IsNoMatchError(err) {
			err = nil
		}
		return versions, err
	}
	api, err := s.discovery()
	if err != nil {
		return nil, err
	}
	groups, err := api.ServerGroups()
	if err != nil {
		return nil, err
	}
	for _, name := range metav1.ExtractGroupVersions(groups) {
		if version, _ := schema.ParseGroupVersion(name); version.Group == kind.Group { // The server printed it.
			served, err := s.resources(version)
			if client.IgnoreNotFound(err) != nil {
				return nil, err
			} else if slices.ContainsFunc(served, func(r metav1.APIResource) bool { return r.Kind == kind.Kind }) {
				versions = append(versions, version.Version)
			}
		}
	}
	return versions, nil
}

func (s *Client) resources(version schema.GroupVersion) ([]metav1.APIResource, error) {
	api, err := s.discovery()
	if err != nil {
		return nil, err
	}
	served, err := api.ServerResourcesForGroupVersion(version.String())
	if err != nil {
		return nil, err
	}
	return served.APIResources, nil
}

func (s *Client) discovery() (*discovery.DiscoveryClient, error) {
	return discovery.NewDiscoveryClientForConfigAndClient(s.cluster.Manager.GetConfig(), s.cluster.Manager.GetHTTPClient())
}
