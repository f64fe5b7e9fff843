package change

import (
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Clean returns a copy of a stated object without the values that mean nothing and do harm.
func Clean(stated *unstructured.Unstructured) *unstructured.Unstructured {
	desired := stated.DeepCopy()
	for _, serverSet := range []string{"resourceVersion", "uid", "generation", "creationTimestamp", "managedFields"} {
		unstructured.RemoveNestedField(desired.Object, "metadata", serverSet)
	}
	dropBlanks(desired.Object)
	// Go types write an empty one of these whether or not it is meant.
	for _, name := range []string{"spec", "status"} {
		if len(content.AsMap(desired.Object[name])) == 0 {
			delete(desired.Object, name)
		}
	}
	return desired
}

// dropBlanks removes an empty protocol, which adds a port on each apply,
// and empty collections in metadata, which cause a write on each.
func dropBlanks(value content.Value) {
	for _, item := range content.AsList(value) {
		if content.Field(item, "protocol") == "" {
			delete(content.AsMap(item), "protocol")
		}
		dropBlanks(item)
	}
	if metadata := content.AsMap(content.Field(value, "metadata")); metadata != nil {
		for _, name := range []string{"labels", "annotations", "finalizers", "ownerReferences", "creationTimestamp"} {
			if metadata[name] != "" && content.IsZero(metadata[name]) {
				delete(metadata, name)
			}
		}
	}
	for _, member := range content.AsMap(value) {
		dropBlanks(member)
	}
}
