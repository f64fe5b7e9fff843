package write

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// read returns the live object, or nil. It fails if the request was worked out from an older one.
func (e *Engine) read(ctx context.Context, req Request) (live client.Object, err error) {
	switch {
	case req.Mode == ownership.Itself:
		return e.readParent(ctx, req)
	case e.Policy.Parent.GetDeletionTimestamp() != nil:
		return nil, failure.ErrDeleting
	case req.Mode == ownership.FieldsOnly: // Someone else's object is in no cache of children.
		live, err = e.Server.Get(ctx, req.Target)
	default:
		live, err = e.Server.Read(ctx, req.Target, req.Last.Version)
	}
	if err == nil && req.WasRead && server.VersionOf(live) != req.ReadVersion {
		if live, err = e.Server.Get(ctx, req.Target); err == nil && server.VersionOf(live) != req.ReadVersion {
			err = failure.ErrChanged
		}
	}
	return live, err
}

// readParent returns the reconcile's parent, unless that is older than our last write. It then returns the reply to that write
// if the request is the same, and otherwise asks the server. Like a cache, the reply may lack someone else's later change.
func (e *Engine) readParent(ctx context.Context, req Request) (client.Object, error) {
	version := e.Policy.Parent.GetResourceVersion()
	if !server.IsBehind(version, req.Last.Version) {
		return e.Policy.Parent, nil
	}
	if written := e.Written.get(e.Policy.Parent.GetUID()); written != nil && req.Last.holdsFor(written) {
		return written, nil
	}
	live, err := e.Server.Get(ctx, req.Target)
	if err == nil && server.VersionOf(live) != version && !req.Last.holdsFor(live) {
		return nil, failure.ErrChanged
	}
	return live, err
}

// withManagedFields reads an object again that came without them, as from a cache that strips them.
func (e *Engine) withManagedFields(ctx context.Context, t server.Target, cached client.Object) (client.Object, error) {
	if len(cached.GetManagedFields()) > 0 {
		return cached, nil
	}
	whole, err := e.Server.Get(ctx, t)
	switch {
	case err != nil:
		return cached, err
	case server.VersionOf(whole) != cached.GetResourceVersion():
		return cached, failure.ErrChanged
	case len(whole.GetManagedFields()) > 0:
		e.Stripped.Do(func() {
			logf.FromContext(ctx).Info("The cache strips managedFields, so each change to an object costs a read", "kind", t.GVK.Kind)
		})
	}
	return whole, nil
}
