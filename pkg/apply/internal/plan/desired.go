package plan

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
)

// prepare returns the object to send: cleaned, marked if there is a way to, and with its fingerprint.
// Fingerprints are stored in clusters, so a change to what is hashed would write to every child in all of them.
func prepare(in Input, mark func(*unstructured.Unstructured) error) (*unstructured.Unstructured, error) {
	desired := clean(in.Desired)
	if err := foldStringData(desired); err != nil {
		return nil, err
	}
	if mark != nil {
		if err := mark(desired); err != nil {
			return nil, err
		}
	}
	data, err := json.Marshal(withoutSecretValues(desired))
	// This fails only on metadata of the wrong shape, which the server then names.
	_ = unstructured.SetNestedField(desired.Object, ownership.Digest(data), "metadata", "annotations", in.Policy.FingerprintAnnotation())
	if spec := content.AsMap(in.Desired.Object["spec"]); spec != nil && len(spec) == 0 && !in.Kind.IsBuiltin {
		desired.Object["spec"] = content.Map{} // which a CRD may require, or have defaults in
	}
	if desired.GetKind() == "ClusterRole" && desired.Object["aggregationRule"] != nil {
		delete(desired.Object, "rules") // which the control plane fills
	}
	return desired, err
}

// clean returns a copy without the values that mean nothing and do harm.
func clean(stated *unstructured.Unstructured) *unstructured.Unstructured {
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
