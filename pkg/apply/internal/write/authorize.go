package write

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// authorize refuses an object that is not the parent's to write. It returns the object with its managedFields.
func (w *Engine) authorize(ctx context.Context, req Request, live client.Object) (client.Object, error) {
	live, err := w.withManagedFields(ctx, req.Target, live)
	if err != nil || !req.Mode.IsChild() {
		return live, err
	}
	relation, err := w.policyFor(req).MayWrite(live)
	switch {
	case err != nil:
		return live, failure.Errorf(failure.NotOwned, "%w", err)
	case live.GetDeletionTimestamp() != nil && ownership.MadeFor(live) != w.Policy.Parent.GetUID(): // No watch would report that it is gone.
		return live, failure.Errorf(failure.NotOwned, "already exists, and is being deleted; it is made again once it is gone")
	case relation != ownership.Controlled: // The parent may be on its way out, and have orphaned it on purpose.
		_, err = w.Server.Parent(ctx, w.Policy.Parent)
	}
	if err == nil && relation == ownership.Orphaned {
		err = w.checkParentIsGone(ctx, live)
	}
	if err == nil && len(live.GetManagedFields()) == 0 {
		live = w.withFirstOwners(ctx, req, live)
	}
	return live, err
}

// checkParentIsGone is for an object that was made for another parent.
func (w *Engine) checkParentIsGone(ctx context.Context, live client.Object) error {
	parents, err := w.Server.Parents(ctx, w.Policy.Parent)
	switch other := parents.Names[ownership.MadeFor(live)]; {
	case other != "":
		return failure.Errorf(failure.NotOwned, "already exists, and was made for %s", other)
	case parents.IsPartial && live.GetNamespace() != w.Policy.Parent.GetNamespace() && !w.Policy.IsOffered(live):
		return failure.Errorf(failure.NotOwned, "already exists, and was made for a parent that may be in another namespace; %s", w.Policy.HowToOffer(live))
	}
	return err
}

// withFirstOwners gives an object that has no managedFields those that a first apply would.
// An apply of nothing shows them. A server that refuses it is left to make them up by itself.
func (w *Engine) withFirstOwners(ctx context.Context, req Request, live client.Object) client.Object {
	reply, err := w.Server.Try(ctx, w.object(req, live), server.Apply{Object: req.Blank()})
	if err == nil && reply.GetResourceVersion() == live.GetResourceVersion() {
		live = live.DeepCopyObject().(client.Object)
		live.SetManagedFields(reply.GetManagedFields())
	}
	return live
}
