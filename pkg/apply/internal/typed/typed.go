// Package typed turns Go API values into desired state. Such a value cannot say whether a zero is meant,
// so the rule is that applying the result stores what creating the value would, and owns no more than that needs.
package typed

import (
	"encoding/json"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Content returns the fields that a struct states.
func Content[T any](value *T) (content.Map, error) { return contentOf(reflect.ValueOf(value)) }

// ObjectContent returns those that an object states. Its status is not among them.
func ObjectContent(obj runtime.Object) (content.Map, error) {
	fields, err := WholeContent(obj)
	delete(fields, "status")
	return fields, err
}

// WholeContent is ObjectContent with the status.
func WholeContent(obj runtime.Object) (content.Map, error) {
	if _, isUnstructured := obj.(runtime.Unstructured); !isUnstructured {
		return contentOf(reflect.ValueOf(obj))
	}
	// It may hold any Go value, such as an int, on which a deep copy would panic.
	var fields content.Map
	data, err := json.Marshal(obj)
	if err == nil {
		err = utiljson.Unmarshal(data, &fields)
	}
	return fields, err
}

func contentOf(pointer reflect.Value) (content.Map, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(pointer.Interface())
	// The server decodes a built-in kind into the same Go type, in which a zero and an absent field are the same.
	// A CRD may require a zero, also in a struct that it shares with those, such as a condition.
	unset := optionalZeros
	if strings.HasPrefix(pointer.Type().Elem().PkgPath(), "k8s.io/") {
		unset = allZeros
	}
	dropUnset(pointer, fields, unset)
	return fields, err
}

// SentContent returns all that Create would send of a typed object, but for the fields that are nil.
func SentContent(obj runtime.Object) (content.Map, error) {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(obj)
	dropUnset(reflect.ValueOf(obj), fields, onlyNils)
	return fields, err
}

// unsetRule says which fields of a struct count as not set.
type unsetRule uint8

const (
	onlyNils unsetRule = iota
	optionalZeros
	allZeros
)

// dropUnset walks a Go value beside its JSON form.
func dropUnset(value reflect.Value, encoded content.Value, unset unsetRule) {
	value = reflect.Indirect(value)
	members, items := content.AsMap(encoded), content.AsList(encoded)
	switch kind := value.Kind(); {
	case kind == reflect.Slice && len(items) == value.Len():
		for i, item := range items {
			dropUnset(value.Index(i), item, unset)
		}
	case kind == reflect.Map && value.Type().Key().Kind() == reflect.String:
		for entry := value.MapRange(); entry.Next(); {
			dropUnset(entry.Value(), members[entry.Key().String()], unset)
		}
	case kind == reflect.Struct && members != nil && !isMarshaler(value.Type()):
		dropUnsetFields(value, members, unset)
	}
}

func dropUnsetFields(value reflect.Value, members content.Map, unset unsetRule) {
	for i := range value.NumField() {
		declared, field := value.Type().Field(i), value.Field(i)
		name, options, _ := strings.Cut(declared.Tag.Get("json"), ",")
		switch {
		case name == "" && declared.Anonymous:
			dropUnset(field, members, unset)
		case field.IsZero() && (unset == allZeros || unset == optionalZeros && strings.Contains(options, "omit") || members[name] == nil):
			delete(members, name)
		default:
			dropUnset(field, members[name], unset)
		}
	}
}

// Like gives an object the Go type of another. It may return the object itself.
func Like(model, obj client.Object) (client.Object, error) {
	if reflect.TypeOf(obj) == reflect.TypeOf(model) {
		return obj, nil
	}
	fields, err := content.Of(obj)
	if err != nil {
		return nil, err
	}
	converted := reflect.New(reflect.TypeOf(model).Elem()).Interface().(client.Object)
	return converted, runtime.DefaultUnstructuredConverter.FromUnstructured(fields, converted)
}

// Fill overwrites all of an object with another, of any Go type.
func Fill(obj, from client.Object) error {
	from, err := Like(obj, from)
	if err == nil {
		reflect.ValueOf(obj).Elem().Set(reflect.ValueOf(from).Elem())
	}
	return err
}

func isMarshaler(t reflect.Type) bool {
	return reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]())
}
