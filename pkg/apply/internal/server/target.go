package server

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Status is the name of the status subresource, and of its field.
const Status = "status"

// Target names an object, or a subresource of it.
type Target struct {
	GVK schema.GroupVersionKind
	types.NamespacedName
	Subresource string
}

// TargetOf returns the name of an object.
func TargetOf(scheme *runtime.Scheme, obj client.Object) (Target, error) {
	gvk, err := apiutil.GVKForObject(obj, scheme)
	return Target{GVK: gvk, NamespacedName: client.ObjectKeyFromObject(obj)}, err
}

// String names an object as kubectl users know it.
func (t Target) String() string {
	return strings.TrimSpace(t.GVK.Kind + " " + strings.TrimPrefix(t.NamespacedName.String(), "/"))
}

// Reference has no resourceVersion, because Events with different ones never aggregate.
func (t Target) Reference() corev1.ObjectReference {
	return corev1.ObjectReference{APIVersion: t.GVK.GroupVersion().String(), Kind: t.GVK.Kind, Namespace: t.Namespace, Name: t.Name}
}

// Blank returns the object with nothing but its identity.
func (t Target) Blank() *unstructured.Unstructured {
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(t.GVK)
	obj.SetNamespace(t.Namespace)
	obj.SetName(t.Name)
	return obj
}

// NewObject returns an empty object, which is typed if the scheme knows the kind.
func NewObject(scheme *runtime.Scheme, gvk schema.GroupVersionKind) client.Object {
	known, _ := scheme.New(gvk)
	obj, ok := known.(client.Object)
	if !ok {
		obj = &unstructured.Unstructured{}
	}
	obj.GetObjectKind().SetGroupVersionKind(gvk)
	return obj
}

// NewList is NewObject for a list of the kind.
func NewList(scheme *runtime.Scheme, gvk schema.GroupVersionKind) client.ObjectList {
	gvk.Kind += "List"
	known, _ := scheme.New(gvk)
	list, ok := known.(client.ObjectList)
	if !ok {
		list = &unstructured.UnstructuredList{}
	}
	list.GetObjectKind().SetGroupVersionKind(gvk)
	return list
}

// NewMetadataList returns an empty list of the metadata of a kind.
func NewMetadataList(gvk schema.GroupVersionKind) *metav1.PartialObjectMetadataList {
	list := &metav1.PartialObjectMetadataList{}
	list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
	return list
}

// VersionOf returns an object's resourceVersion, or nothing for no object.
func VersionOf(obj client.Object) string {
	if obj == nil {
		return ""
	}
	return obj.GetResourceVersion()
}
