package watch

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// parentIndex finds children by the UID of their parent.
const parentIndex = "apply.parent"

func parentUIDs(obj client.Object) []string {
	if controller := metav1.GetControllerOfNoCopy(obj); controller != nil {
		return []string{string(controller.UID)}
	} else if uid := ownership.MadeFor(obj); uid != "" {
		return []string{string(uid)}
	}
	return nil
}

func indexByParent(obj any) ([]string, error) { return parentUIDs(obj.(client.Object)), nil }

func childrenIn(store toolscache.Indexer, index string, parent types.UID) ([]client.Object, error) {
	found, err := store.ByIndex(index, string(parent))
	children := make([]client.Object, len(found))
	for i, child := range found {
		children[i] = child.(client.Object)
	}
	return children, err
}
