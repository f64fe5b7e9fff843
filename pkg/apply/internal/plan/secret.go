package plan

import (
	"encoding/base64"
	"errors"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// dataField holds the keys of a Secret or ConfigMap.
const dataField = "data"

func isSecret(obj *unstructured.Unstructured) bool {
	return obj.GetAPIVersion() == "v1" && obj.GetKind() == "Secret"
}

// foldStringData sends stringData as data. Nobody would own the keys that the server copies
// from one to the other, so one that is dropped would stay.
func foldStringData(desired *unstructured.Unstructured) error {
	if !isSecret(desired) {
		return nil
	}
	for key, member := range content.AsMap(desired.Object["stringData"]) {
		text, isText := member.(string)
		encoded := base64.StdEncoding.EncodeToString([]byte(text))
		if !isText || unstructured.SetNestedField(desired.Object, encoded, dataField, key) != nil {
			return errors.New("stringData." + key + " is not a string, or data is not a map")
		}
	}
	delete(desired.Object, "stringData")
	return nil
}

// withoutSecretValues is what may be hashed: a hash would let a reader of metadata guess the values.
func withoutSecretValues(desired *unstructured.Unstructured) content.Map {
	if !isSecret(desired) {
		return desired.Object
	}
	keysOnly := maps.Clone(desired.Object)
	keysOnly[dataField] = slices.Sorted(maps.Keys(content.AsMap(keysOnly[dataField])))
	return keysOnly
}

func secretValuesMatch(desired *unstructured.Unstructured, live content.Map) bool {
	if !isSecret(desired) {
		return true
	}
	for key, value := range content.AsMap(desired.Object[dataField]) {
		if !content.Equal(value, content.Field(live, dataField, key)) {
			return false
		}
	}
	return true
}
