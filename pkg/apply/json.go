package apply

import (
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/value"
)

// The shapes of decoded JSON, as in unstructured.Unstructured.
type (
	jsonValue = any
	jsonMap   = map[string]jsonValue
	jsonList  = []jsonValue
)

// asMap returns nil for a value of another shape, as asList does.
func asMap(v jsonValue) jsonMap {
	m, _ := v.(jsonMap)
	return m
}

func asList(v jsonValue) jsonList {
	list, _ := v.(jsonList)
	return list
}

func toJSON(obj client.Object) (jsonMap, error) {
	return runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
}

// isZero reports whether a Go type with omitempty would leave v out.
func isZero(v jsonValue) bool {
	switch v := v.(type) {
	case jsonMap:
		return len(v) == 0
	case jsonList:
		return len(v) == 0
	}
	return v == nil || v == "" || v == false || v == int64(0) || v == float64(0)
}

// equal compares scalars. It takes an absent one for zero, since a typed object does not tell them apart.
func equal(a, b jsonValue) bool {
	if a == nil || b == nil {
		return isZero(a) && isZero(b)
	}
	return value.Equals(value.NewValueInterface(a), value.NewValueInterface(b))
}
