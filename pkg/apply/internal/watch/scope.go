package watch

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// Scope is what one informer holds: the children of one kind that one field owner has made.
type Scope struct {
	GVK schema.GroupVersionKind
	// Namespace is empty for all namespaces.
	Namespace string
	Manager   string
	Parent    schema.GroupKind
}

// Holds distinguishes our children from those of other operators. They all have the same label, so the server cannot.
func (scope Scope) Holds(obj metav1.Object) bool {
	controller := metav1.GetControllerOfNoCopy(obj)
	return controller != nil && schema.FromAPIVersionAndKind(controller.APIVersion, controller.Kind).GroupKind() == scope.Parent ||
		ownership.Policy{Manager: scope.Manager}.HasMarks(obj)
}
