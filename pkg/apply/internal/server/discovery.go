package server

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// Cluster is what the reconciles of one controller share. The zero value suits a client that has no cache.
type Cluster struct {
	// Manager reads past the cache, and asks discovery.
	Manager manager.Manager

	kinds sync.Map // of schema.GroupVersionKind to Kind
}

// Kind is what a write needs to know of any kind.
type Kind struct{ IsNamespaced, IsBuiltin bool }

// Describe asks the REST mapper for a kind's scope, once.
func (s *Client) Describe(gvk schema.GroupVersionKind) (Kind, error) {
	if kind, ok := s.cluster.kinds.Load(gvk); ok {
		return kind.(Kind), nil
	}
	isNamespaced, err := apiutil.IsGVKNamespaced(gvk, s.client.RESTMapper())
	if err != nil {
		return Kind{}, err
	}
	isBuiltin := !strings.Contains(gvk.Group, ".") || typed.IsBuiltin(NewObject(s.client.Scheme(), gvk))
	kind := Kind{IsNamespaced: isNamespaced, IsBuiltin: isBuiltin}
	s.cluster.kinds.Store(gvk, kind)
	return kind, nil
}

// HasSubresource asks discovery, which takes no rights. A client with no manager has to ask for the subresource itself.
func (s *Client) HasSubresource(ctx context.Context, t Target, subresource string) (bool, error) {
	if s.cluster.Manager == nil {
		err := s.client.SubResource(subresource).Get(ctx, t.Blank(), &unstructured.Unstructured{})
		return err == nil, client.IgnoreNotFound(err)
	}
	mapping, mapErr := s.client.RESTMapper().RESTMapping(t.GVK.GroupKind(), t.GVK.Version)
	api, err := s.discovery()
	if err := errors.Join(mapErr, err); err != nil {
		return false, err
	}
	served, err := api.ServerResourcesForGroupVersion(t.GVK.GroupVersion().String())
	return err == nil && slices.ContainsFunc(served.APIResources, func(resource metav1.APIResource) bool {
		return resource.Name == mapping.Resource.Resource+"/"+subresource
	}), err
}

func (s *Client) discovery() (*discovery.DiscoveryClient, error) {
	return discovery.NewDiscoveryClientForConfigAndClient(s.cluster.Manager.GetConfig(), s.cluster.Manager.GetHTTPClient())
}
