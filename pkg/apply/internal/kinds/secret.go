package kinds

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
)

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

// generateValues states the live value of each generated key, or else a new one.
func generateValues(_ context.Context, c Draft) error {
	for key, length := range c.Generated {
		value := content.Field(c.Stored, "data", key)
		if content.IsZero(value) && length == 0 {
			continue
		}
		if content.IsZero(value) {
			var text []byte
			for len(text) < length {
				text = append(text, rand.Text()...)
			}
			value = base64.StdEncoding.EncodeToString(text[:length])
		}
		if content.Field(c.Desired.Object, "data", key) == nil {
			_ = unstructured.SetNestedField(c.Desired.Object, value, "data", key) // The server names data of the wrong shape.
		}
		if c.Live != nil {
			c.Lock() // The cache may have missed a rotation.
		}
	}
	return nil
}

// replaceSecret refuses to delete values that exist nowhere else.
func replaceSecret(_ context.Context, c Draft) (metav1.DeletionPropagation, error) {
	for key := range content.AsMap(c.Stored["data"]) {
		isOthers := content.Field(c.Stated.Object, "data", key) == nil && content.Field(c.Stated.Object, "stringData", key) == nil &&
			c.Owners.OtherManagers(c.Us(), fieldpath.MakePathOrDie("data", key)) != nil
		// A key that we neither own nor send, as one that is ignored, would not be in the new Secret.
		isLeftOut := content.Field(c.Desired.Object, "data", key) == nil && !c.Owners.Owns(c.Us(), fieldpath.MakePathOrDie("data", key))
		if _, isGenerated := c.Generated[key]; isOthers || isLeftOut || isGenerated {
			return "", failure.Errorf(failure.Invalid, "cannot change, and is not replaced, as it has values that exist nowhere else")
		}
	}
	return metav1.DeletePropagationBackground, nil
}
