package write

import (
	"cmp"
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// Remove deletes a child that is no longer wanted, or withdraws our fields from someone else's object.
// It leaves an object that it cannot show to be the parent's.
func (w *Writer) Remove(ctx context.Context, req Request, live client.Object) (Outcome, error) {
	if req.Mode == ownership.FieldsOnly {
		return w.withdraw(ctx, req, live)
	} else if live.GetDeletionTimestamp() != nil {
		return unchanged(live), nil
	}
	live, err := w.withManagedFields(ctx, req.Target, live)
	policy := w.policyFor(req)
	if req.Predecessor != "" {
		policy.Parent = policy.Parent.DeepCopyObject().(client.Object)
		policy.Parent.SetUID(req.Predecessor)
	}
	if err != nil || !policy.MayPrune(live) {
		return unchanged(live), err
	}
	if err = req.Gate.ask(ctx, Proposal{Purpose: Removal, Live: live}); err == nil {
		_, err = w.Server.Do(ctx, w.object(req, live), server.Delete{})
	}
	return Outcome{Before: live, Live: live, IsWritten: err == nil}, err
}

func (w *Writer) withdraw(ctx context.Context, req Request, live client.Object) (Outcome, error) {
	d, err := w.newDraft(req, live)
	if err != nil {
		return unchanged(live), err
	}
	if own, _ := d.Owners.Split(d.Us()); own.Empty() {
		return unchanged(live), nil
	} else if err := req.Gate.ask(ctx, Proposal{Purpose: Removal, Live: live}); err != nil {
		return unchanged(live), err
	}
	if err = cmp.Or(d.adjust(ctx), d.takeFields(ctx)); err == nil {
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
