package write

import (
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WrittenParent holds the one parent that a controller wrote last. The event of a new child starts that parent's
// next reconcile at once, often before the cache shows the write. The zero value is ready for use.
type WrittenParent struct{ last atomic.Pointer[client.Object] }

func (w *WrittenParent) set(parent client.Object) {
	copied := parent.DeepCopyObject().(client.Object)
	w.last.Store(&copied)
}

// get returns nil if another parent has been written since.
func (w *WrittenParent) get(uid types.UID) client.Object {
	last := w.last.Load()
	if last == nil || (*last).GetUID() != uid {
		return nil
	}
	return (*last).DeepCopyObject().(client.Object)
}
