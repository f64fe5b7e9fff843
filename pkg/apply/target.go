package apply

import (
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

// target names an object.
type target struct {
	gvk schema.GroupVersionKind
	types.NamespacedName
}

// String names an object as kubectl users know it.
func (t target) String() string {
	return strings.TrimSpace(t.gvk.Kind + " " + strings.TrimPrefix(t.NamespacedName.String(), "/"))
}

// blank returns the object with nothing but its identity.
func (t target) blank() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(t.gvk)
	obj.SetNamespace(t.Namespace)
	obj.SetName(t.Name)
	return obj
}
