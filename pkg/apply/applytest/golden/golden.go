// Package golden has the format of golden files. Tests use it through the package applytest.
package golden

import (
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"
)

const (
	header = "# These are the children of the sample of the same name. `make golden` writes them again.\n"
	hidden = "(hidden)"
)

// Object is a child as decoded JSON.
type Object = map[string]any

// Format returns the text of a golden file, which has no value of a Secret. It changes the objects.
func Format(objects []Object) ([]byte, error) {
	text := []byte(header)
	slices.SortStableFunc(objects, func(a, b Object) int { return strings.Compare(Name(a), Name(b)) })
	for _, object := range objects {
		for _, field := range []string{"data", "stringData"} {
			if values, _ := object[field].(Object); object["kind"] == "Secret" {
				for key := range values {
					values[key] = hidden
				}
				if len(values) == 0 {
					delete(object, field)
				}
			}
		}
		if metadata, _ := object["metadata"].(Object); metadata != nil { // An empty map of labels or annotations is the same as none.
			maps.DeleteFunc(metadata, func(_ string, value any) bool { return reflect.DeepEqual(value, Object{}) })
		}
		document, err := yaml.Marshal(object)
		if err != nil {
			return nil, err
		}
		text = slices.Concat(text, []byte("---\n"), document)
	}
	return text, nil
}

// Name returns an object's kind, namespace and name.
func Name(object Object) string {
	u := unstructured.Unstructured{Object: object}
	return u.GetKind() + " " + path.Join(u.GetNamespace(), u.GetName())
}
