package apply

import (
	"slices"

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

// equal takes an absent value for a zero one, since a typed object does not tell them apart.
func equal(a, b jsonValue) bool {
	switch {
	case asMap(a) != nil || asMap(b) != nil:
		for _, side := range []jsonMap{asMap(a), asMap(b)} {
			for key := range side {
				if !equal(asMap(a)[key], asMap(b)[key]) {
					return false
				}
			}
		}
		return (a == nil || asMap(a) != nil) && (b == nil || asMap(b) != nil)
	case a == nil || b == nil:
		return isZero(a) && isZero(b)
	case asList(a) != nil && asList(b) != nil:
		return slices.EqualFunc(asList(a), asList(b), equal)
	}
	return value.Equals(value.NewValueInterface(a), value.NewValueInterface(b))
}
