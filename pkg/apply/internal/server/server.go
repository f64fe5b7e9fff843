// Package server is how a reconcile talks to the API server. It alone knows of dry runs, and it classifies
// and redacts each error of a write. A method that returns an object returns nil for one that does not exist.
package server

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Server is what the code that decides on writes needs. [Client] implements it.
type Server interface {
	// Read returns an object from the cache, unless that is behind a resourceVersion that was seen before.
	Read(ctx context.Context, t Target, seen string) (client.Object, error)
	// IsKnownMissing is that of the [Cache].
	IsKnownMissing(ctx context.Context, t Target) bool
	// Get and List read past the cache.
	Get(ctx context.Context, t Target) (client.Object, error)
	List(ctx context.Context, list client.ObjectList, opts ...client.ListOption) error
	// Parent returns the parent as the API server has it, or failure.ErrDeleting. It asks once in a reconcile.
	Parent(ctx context.Context, parent client.Object) (client.Object, error)
	// ForgetParent has the next call of Parent ask again.
	ForgetParent()
	// Parents lists the objects of the parent's kind. It asks once in a reconcile.
	Parents(ctx context.Context, parent client.Object) (Parents, error)
	HasSubresource(ctx context.Context, t Target, subresource string) (bool, error)

	// Try makes a step as a dry run.
	Try(ctx context.Context, to Object, step Step) (*unstructured.Unstructured, error)
	// Do makes steps in order. It returns the object as the last step that succeeded left it.
	Do(ctx context.Context, to Object, steps ...Step) (client.Object, error)
	// IsDryRun reports whether Do changes nothing. Of a dry-run client, that is known only after its first Do.
	IsDryRun() bool
}

// Object is what steps are made to, and who makes them.
type Object struct {
	Target
	// Live is the object as it was read, or nil.
	Live    client.Object
	Manager string
}

// Client is the Server of one reconcile.
type Client struct {
	cluster  *Cluster
	client   client.Client
	cache    Cache
	isDryRun bool
	known    *answers
}

// answers are remembered for the reconcile.
type answers struct {
	parent  client.Object
	parents Parents
	// isDryClient is true once the client has turned a write into a dry run, as client.NewDryRunClient does.
	isDryClient bool
}

// New starts a reconcile. The cache may be nil if nothing is read from it.
func New(cluster *Cluster, c client.Client, cache Cache) *Client {
	return &Client{cluster: cluster, client: c, cache: cache, known: &answers{}}
}

// DryRun returns a Server of the same reconcile whose writes are all dry runs.
func (s *Client) DryRun() *Client {
	dry := *s
	dry.isDryRun = true
	return &dry
}

// IsDryRun implements [Server].
func (s *Client) IsDryRun() bool { return s.isDryRun || s.known.isDryClient }
