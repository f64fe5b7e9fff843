package undecodable

import (
	"context"
	"fmt"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Cache is a manager's cache whose informers are behind a Filter.
type Cache struct {
	cache.Cache
	*Filter
	uncached client.Reader
}

// NewCache returns a function that makes a [Cache] around what newCache makes. That may be nil, as in a manager's options.
func NewCache(newCache cache.NewCacheFunc) cache.NewCacheFunc {
	if newCache == nil {
		newCache = cache.New
	}
	return func(config *rest.Config, options cache.Options) (cache.Cache, error) {
		uncached, err := client.New(config, client.Options{HTTPClient: options.HTTPClient, Scheme: options.Scheme, Mapper: options.Mapper})
		if err != nil {
			return nil, err
		}
		c := &Cache{uncached: uncached}
		c.Filter, options.HTTPClient = NewFilter(options.Scheme, options.HTTPClient)
		c.Cache, err = newCache(config, options)
		return c, err
	}
}

// Get asks the API server for an object that was left out. A reconciler would take NotFound for the object's
// deletion, and an earlier version for its present state.
func (c *Cache) Get(ctx context.Context, key client.ObjectKey, obj client.Object, opts ...client.GetOption) error {
	t, err := server.TargetOf(c.scheme, obj)
	t.NamespacedName = key
	if err != nil || !c.isLeftOut(t) {
		return c.Cache.Get(ctx, key, obj, opts...)
	}
	if err := c.uncached.Get(ctx, key, obj, opts...); err != nil {
		return fmt.Errorf("%s cannot be read: %w", t, err)
	}
	return nil
}
