package apply

import (
	"hash/maphash"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

var seed = maphash.MakeSeed()

// target names an object, or a subresource of it.
type target struct {
	gvk schema.GroupVersionKind
	types.NamespacedName
	subresource string
}

func targetOf(scheme *runtime.Scheme, obj client.Object) (target, error) {
	gvk, err := apiutil.GVKForObject(obj, scheme)
	return target{gvk: gvk, NamespacedName: client.ObjectKeyFromObject(obj)}, err
}

// objectID stands for a target at any API version, as one field owner writes it.
type objectID uint64

func (t target) id(fieldOwner string) objectID {
	return objectID(maphash.Comparable(seed, [...]string{t.gvk.Group, t.gvk.Kind, t.Namespace, t.Name, t.subresource, fieldOwner}))
}

// String names an object as kubectl users know it.
func (t target) String() string {
	return strings.TrimSpace(t.gvk.Kind + " " + strings.TrimPrefix(t.NamespacedName.String(), "/"))
}

// reference has no resourceVersion, by which Events about one object would be told apart and never aggregate.
func (t target) reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: t.gvk.GroupVersion().String(), Kind: t.gvk.Kind, Namespace: t.Namespace, Name: t.Name}
}

// blank returns the object with nothing but its identity.
func (t target) blank() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(t.gvk)
	obj.SetNamespace(t.Namespace)
	obj.SetName(t.Name)
	return obj
}

// newObject is typed if the scheme knows the kind.
func newObject(scheme *runtime.Scheme, gvk schema.GroupVersionKind) client.Object {
	known, _ := scheme.New(gvk)
	obj, ok := known.(client.Object)
	if !ok {
		obj = &unstructured.Unstructured{}
	}
	obj.GetObjectKind().SetGroupVersionKind(gvk)
	return obj
}

// versionOf returns nothing for no object.
func versionOf(obj client.Object) string {
	if obj == nil {
		return ""
	}
	return obj.GetResourceVersion()
}

func targetOfItem(item ownership.Item) target {
	return target{gvk: item.GroupVersionKind(), NamespacedName: client.ObjectKey{Namespace: item.Namespace, Name: item.Name}}
}
