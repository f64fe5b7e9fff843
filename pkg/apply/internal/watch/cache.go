package watch

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Cache is where one reconcile finds the children of its parent.
type Cache interface {
	server.Cache
	// List returns at least the parent's children of a kind. They must not be changed.
	List(ctx context.Context, gvk schema.GroupVersionKind) ([]client.Object, error)
	// Unlabelled returns the objects of a kind that the parent controls, and that List does not see.
	Unlabelled(ctx context.Context, gvk schema.GroupVersionKind) ([]client.ObjectKey, error)
	// Follow has the parent reconciled when an object changes that is not its child.
	Follow(ctx context.Context, t server.Target) error
	// NoteMissing has every parent reconciled once a kind is served. Until then, Missing returns the error.
	NoteMissing(gvk schema.GroupVersionKind, err error)
	Missing(gvk schema.GroupVersionKind) error
}

// For returns the cache for one reconcile.
func (s *Source) For(policy ownership.Policy) Cache { return &watched{s, policy} }

type watched struct {
	*Source
	policy ownership.Policy
}

func (w *watched) Get(ctx context.Context, t server.Target, _ client.Object) (client.Object, error) {
	blank := server.NewObject(w.policy.Scheme, t.GVK)
	from, err := w.Children(ctx, blank, t.GVK, t.Namespace)
	if err != nil {
		return nil, err
	}
	return get(ctx, from, t, blank)
}

func (w *watched) List(ctx context.Context, gvk schema.GroupVersionKind) ([]client.Object, error) {
	parent := w.policy.Parent
	from, err := w.Children(ctx, server.NewObject(w.policy.Scheme, gvk), gvk, parent.GetNamespace())
	if err != nil {
		return nil, err
	}
	return list(ctx, from, server.NewList(w.policy.Scheme, gvk), client.InNamespace(parent.GetNamespace()),
		client.UnsafeDisableDeepCopy, client.MatchingFields{ControllerIndex: string(parent.GetUID())})
}

func (w *watched) Follow(ctx context.Context, t server.Target) error {
	return w.Source.Follow(ctx, client.ObjectKeyFromObject(w.policy.Parent), t.GVK, t.NamespacedName)
}
