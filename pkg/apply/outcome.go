package apply

import (
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/plan"
)

// outcome is what became of a request. If it failed, there is only the object as it was last seen.
type outcome struct {
	before, live client.Object
	plan         plan.Plan
	manager      string
}

func (o outcome) action(isDryRun bool) Action {
	switch {
	case o.plan.Steps == nil:
		return Unchanged
	case o.before == nil:
		return Created
	case !isDryRun && versionOf(o.before) == versionOf(o.live):
		return Unchanged
	case isDryRun && isSameObject(o.before, o.live): // a dry run never moves the resourceVersion
		return Unchanged
	}
	return Configured
}

// isSameObject leaves out the kind, which an object from a cache may lack, and the times in managedFields.
func isSameObject(a, b client.Object) bool {
	a = a.DeepCopyObject().(client.Object)
	a.GetObjectKind().SetGroupVersionKind(b.GetObjectKind().GroupVersionKind())
	ownersOfA, errA := managedfields.Decode(a.GetManagedFields())
	ownersOfB, errB := managedfields.Decode(b.GetManagedFields())
	a.SetManagedFields(b.GetManagedFields())
	return errA == nil && errB == nil && ownersOfA.Equal(ownersOfB) && equality.Semantic.DeepEqual(a, b)
}

// losses returns what the apply took from other managers, and what it put back.
func (o outcome) losses(subresource string) []managedfields.Loss {
	us := managedfields.Applier{Manager: o.manager, Subresource: subresource}
	if o.before == nil {
		return nil
	}
	after, err := managedfields.Decode(o.live.GetManagedFields())
	if err != nil {
		return nil
	}
	losses := slices.DeleteFunc(append(managedfields.Losses(us, o.plan.Owners, after), o.plan.Claimed...),
		func(loss managedfields.Loss) bool { return loss.Manager == plan.HandoverManager })
	if losses == nil && o.plan.IsRepair {
		if restored := managedfields.Added(us, o.plan.Owners, after); !restored.Empty() {
			return []managedfields.Loss{{Fields: restored}}
		}
	}
	if len(losses) == 0 {
		return nil
	}
	return losses
}
