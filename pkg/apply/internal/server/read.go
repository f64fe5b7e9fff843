package server

import (
	"context"
	"reflect"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
)

// Cache holds children. It may lag, and it may hide an object that exists.
type Cache interface {
	// Get returns a copy of an object. If the cache has a choice of Go types, it uses the type of like, which may be nil.
	Get(ctx context.Context, t Target, like client.Object) (client.Object, error)
	// IsKnownMissing reports whether a list from the API server, made since the parent last changed, lacks an object.
	// It is for the parent's first reconcile, since the list does not show what was written after it.
	IsKnownMissing(ctx context.Context, t Target) bool
}

func (s *Client) uncached() client.Reader {
	if s.cluster.Manager != nil {
		return s.cluster.Manager.GetAPIReader()
	}
	return s.client
}

// Read implements [Server].
func (s *Client) Read(ctx context.Context, t Target, seen string) (client.Object, error) {
	cached, err := s.cache.Get(ctx, t, nil)
	if err != nil || !IsBehind(VersionOf(cached), seen) {
		return cached, err
	}
	return s.Get(ctx, t)
}

// IsKnownMissing implements [Server].
func (s *Client) IsKnownMissing(ctx context.Context, t Target) bool {
	return s.cache.IsKnownMissing(ctx, t)
}

// ReadInto is Read for the caller's own object. It says NotFound only if the API server does.
func (s *Client) ReadInto(ctx context.Context, t Target, obj client.Object, seen string) error {
	cached, err := s.cache.Get(ctx, t, obj)
	if err != nil {
		return err
	} else if reflect.TypeOf(cached) != reflect.TypeOf(obj) || IsBehind(cached.GetResourceVersion(), seen) {
		return s.GetInto(ctx, t.NamespacedName, obj)
	}
	reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(cached).Elem())
	return nil
}

// IsBehind reports whether a resourceVersion may be older than one seen before. Being wrong costs a read.
func IsBehind(version, seen string) bool {
	if seen == "" || version == seen {
		return false
	}
	order, err := resourceversion.CompareResourceVersion(version, seen)
	return err != nil || order < 0
}

// Get implements [Server].
func (s *Client) Get(ctx context.Context, t Target) (client.Object, error) {
	obj := NewObject(s.client.Scheme(), t.GVK)
	if err := s.GetInto(ctx, t.NamespacedName, obj); IsMissingKind(err) { // The object may exist at another version.
		return nil, err
	} else if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return obj, nil
}

// GetInto is Get for the caller's own object.
func (s *Client) GetInto(ctx context.Context, key client.ObjectKey, obj client.Object) error {
	return s.uncached().Get(ctx, key, obj)
}

// List implements [Server].
func (s *Client) List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error {
	return s.uncached().List(ctx, list, opts...)
}

// Parent implements [Server].
func (s *Client) Parent(ctx context.Context, parent client.Object) (client.Object, error) {
	t, err := TargetOf(s.client.Scheme(), parent)
	if err != nil || s.known.parent != nil {
		return s.known.parent, err
	}
	live, err := s.Get(ctx, t)
	if err == nil && (live == nil || live.GetUID() != parent.GetUID() || live.GetDeletionTimestamp() != nil) {
		return nil, failure.ErrDeleting
	}
	s.known.parent = live
	return live, err
}

// ForgetParent implements [Server].
func (s *Client) ForgetParent() { s.known.parent = nil }

// Parents are the objects of the parent's kind.
type Parents struct {
	Names map[types.UID]string
	// IsPartial is true if the role shows only those in the parent's namespace.
	IsPartial bool
}

// Parents implements [Server].
func (s *Client) Parents(ctx context.Context, parent client.Object) (Parents, error) {
	t, err := TargetOf(s.client.Scheme(), parent)
	if err != nil || s.known.parents.Names != nil {
		return s.known.parents, err
	}
	list := NewMetadataList(t.GVK)
	err = s.List(ctx, list)
	found := Parents{Names: map[types.UID]string{}, IsPartial: apierrors.IsForbidden(err)}
	if found.IsPartial {
		err = s.List(ctx, list, client.InNamespace(t.Namespace))
	}
	if err != nil {
		return Parents{}, err
	}
	for _, item := range list.Items {
		t.NamespacedName = client.ObjectKeyFromObject(&item)
		found.Names[item.UID] = t.String()
	}
	s.known.parents = found
	return found, nil
}
