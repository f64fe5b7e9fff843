package typed

import (
	"reflect"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// LacksField reports whether a kind is built in, and can have no field at a pointer.
func LacksField(gvk schema.GroupVersionKind, pointer content.Pointer) bool {
	t, isBuiltin := clientgoscheme.Scheme.AllKnownTypes()[gvk]
	if !isBuiltin {
		return false
	}
	for _, step := range pointer {
		if t.Kind() == reflect.Pointer {
			t = t.Elem()
		}
		if t.Kind() == reflect.Slice || t.Kind() == reflect.Map {
			t = t.Elem()
			continue
		}
		member, _, err := strategicpatch.PatchMetaFromStruct{T: t}.LookupPatchMetadataForStruct(step)
		if err != nil {
			return true
		}
		t = member.(strategicpatch.PatchMetaFromStruct).T
	}
	return false
}
