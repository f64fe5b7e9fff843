package write

import (
	"context"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/decide"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// ObserveRemoval finds whether an object that is no longer wanted is to be deleted, or has fields of ours to withdraw.
// An object that cannot be shown to be the parent's needs nothing.
func (e *Engine) ObserveRemoval(ctx context.Context, req Request, live client.Object) (Plan, error) {
	if req.Mode != ownership.FieldsOnly && live.GetDeletionTimestamp() != nil {
		return Plan{Outcome: unchanged(live)}, nil
	}
	live, err := e.withManagedFields(ctx, req.Target, live)
	plan := Plan{Outcome: unchanged(live)}
	if err == nil && e.mayRemove(req, live) {
		plan.Need = decide.Removal
	}
	return plan, err
}

func (e *Engine) mayRemove(req Request, live client.Object) bool {
	policy := e.policyFor(req)
	if req.Mode == ownership.FieldsOnly {
		return slices.ContainsFunc(live.GetManagedFields(), managedfields.Applier{Manager: policy.FieldManager()}.Wrote)
	}
	if req.Predecessor != "" {
		policy.Parent = policy.Parent.DeepCopyObject().(client.Object)
		policy.Parent.SetUID(req.Predecessor)
	}
	return policy.MayPrune(live)
}

// Remove deletes the object that [Engine.ObserveRemoval] has returned, or withdraws our fields from it.
func (e *Engine) Remove(ctx context.Context, req Request, live client.Object) (Outcome, error) {
	if req.Mode == ownership.FieldsOnly {
		return e.withdraw(ctx, req, live)
	}
	_, err := e.Server.Do(ctx, e.object(req, live), server.Delete{})
	return Outcome{Before: live, Live: live, IsWritten: err == nil}, err
}

func (e *Engine) withdraw(ctx context.Context, req Request, live client.Object) (Outcome, error) {
	d, err := e.newDraft(req, live)
	if err != nil {
		return unchanged(live), err
	}
	err = d.adjust(ctx)
	if err == nil {
		err = d.takeFields(ctx)
	}
	if err == nil {
		err = d.apply(ctx)
	}
	if failure.ReasonOf(err) != failure.Invalid {
		return d.outcome(), err
	}
	// The object cannot do without one of the fields, as a claim cannot without its size. So the values stay.
	d.Owners = d.Owners.Move(d.Handover(), func(entry managedfields.Entry) *fieldpath.Set {
		if !d.Us().Wrote(entry.ManagedFieldsEntry) {
			return nil
		}
		return entry.Fields.RecursiveDifference(fieldpath.NewSet(fieldpath.MakePathOrDie("metadata")))
	})
	if !d.Owners.Equal(d.StoredOwners) {
		err = d.apply(ctx)
	}
	return d.outcome(), err
}
