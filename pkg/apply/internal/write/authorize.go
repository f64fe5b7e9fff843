package write

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// authorize refuses an object that is not the parent's to write. It returns the object with its managedFields.
func (e *Engine) authorize(ctx context.Context, req Request, live client.Object) (client.Object, error) {
	live, err := e.withManagedFields(ctx, req.Target, live)
	if err != nil || !req.Mode.IsChild() {
		return live, err
	}
	relation, err := e.policyFor(req).MayWrite(live)
	switch {
	case err != nil:
		return live, failure.Errorf(failure.NotOwned, "%w", err)
	case live.GetDeletionTimestamp() != nil && ownership.MadeFor(live) != e.Policy.Parent.GetUID(): // No watch would report that it is gone.
		return live, failure.Errorf(failure.NotOwned, "already exists, and is being deleted; it is made again once it is gone")
	case relation != ownership.Controlled: // The parent may be on its way out, and have orphaned it on purpose.
		_, err = e.Server.Parent(ctx, e.Policy.Parent)
	}
	if err == nil && relation == ownership.Orphaned {
		err = e.checkParentIsGone(ctx, live)
	}
	if err == nil && len(live.GetManagedFields()) == 0 {
		live = e.withFirstOwners(ctx, req, live)
	}
	return live, err
}

// checkParentIsGone is for an object that was made for another parent.
func (e *Engine) checkParentIsGone(ctx context.Context, live client.Object) error {
	parents, err := e.Server.Parents(ctx, e.Policy.Parent)
	switch other := parents.Names[ownership.MadeFor(live)]; {
	case other != "":
		return failure.Errorf(failure.NotOwned, "already exists, and was made for %s", other)
	case parents.IsPartial && live.GetNamespace() != e.Policy.Parent.GetNamespace() && !e.Policy.IsOffered(live):
		return failure.Errorf(failure.NotOwned, "already exists, and was made for a parent that may be in another namespace; %s", e.Policy.HowToOffer(live))
	}
	return err
}

// withFirstOwners gives an object that has no managedFields those that a first apply would.
// An apply of nothing shows them. A server that refuses it is left to make them up by itself.
func (e *Engine) withFirstOwners(ctx context.Context, req Request, live client.Object) client.Object {
	reply, err := e.Server.Try(ctx, e.object(req, live), server.Apply{Object: req.Blank()})
	if err == nil && reply.GetResourceVersion() == live.GetResourceVersion() {
		live = live.DeepCopyObject().(client.Object)
		live.SetManagedFields(reply.GetManagedFields())
	}
	return live
}
