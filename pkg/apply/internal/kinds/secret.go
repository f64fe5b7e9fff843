package kinds

import (
	"encoding/base64"
	"errors"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

func init() {
	register("", "Secret", Kind{Normalize: foldStringData, SecretField: "data", Readiness: readyAtOnce})
}

// foldStringData sends stringData as data. Nobody would own the keys that the server copies
// from one to the other, so a key that is dropped would stay.
func foldStringData(desired *unstructured.Unstructured) error {
	for key, member := range content.AsMap(desired.Object["stringData"]) {
		text, isText := member.(string)
		encoded := base64.StdEncoding.EncodeToString([]byte(text))
		if !isText || unstructured.SetNestedField(desired.Object, encoded, "data", key) != nil {
			return errors.New("stringData." + key + " is not a string, or data is not a map")
		}
	}
	delete(desired.Object, "stringData")
	return nil
}
