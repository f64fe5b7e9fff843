package apply

import (
	"k8s.io/apimachinery/pkg/api/equality"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/write"
)

func actionOf(out write.Outcome, isDryRun bool) Action {
	switch {
	case !out.IsWritten:
		return Unchanged
	case out.Before == nil:
		return Created
	case !isDryRun && out.Before.GetResourceVersion() == out.Live.GetResourceVersion():
		return Unchanged
	case isDryRun && isSameObject(out.Before, out.Live): // A dry run never moves the resourceVersion.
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
