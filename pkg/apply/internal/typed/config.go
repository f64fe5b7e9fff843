package typed

import (
	"encoding/json"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// Unstructured returns what a configuration states. It is for code that has no scheme, so a typed object of a custom kind gets no apiVersion.
func Unstructured(config runtime.ApplyConfiguration) (*unstructured.Unstructured, error) {
	data, err := json.Marshal(config)
	if err != nil {
		return nil, err
	}
	obj := &unstructured.Unstructured{}
	if err := utiljson.Unmarshal(data, &obj.Object); err != nil {
		return nil, err
	}
	from, isTyped := config.(interface{ Object() client.Object })
	if !isTyped || obj.GetKind() != "" {
		return obj, nil
	}
	obj.SetKind(reflect.TypeOf(from.Object()).Elem().Name())
	if gvk, err := apiutil.GVKForObject(from.Object(), clientgoscheme.Scheme); err == nil {
		obj.SetGroupVersionKind(gvk)
	}
	return obj, nil
}
