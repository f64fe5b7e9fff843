package typed

import (
	"encoding/json"
	"errors"
	"reflect"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Default gives a struct the defaults for what it does not set. It replaces fields, and changes nothing that they point to.
func Default[T any](value, defaults *T) error {
	return fill(reflect.ValueOf(value).Elem(), reflect.ValueOf(defaults).Elem())
}

func fill(value, defaults reflect.Value) (err error) {
	switch {
	case !value.CanSet():
	case value.IsZero():
		value.Set(defaults)
	case value.Kind() == reflect.Struct && !isMarshaler(value.Type()):
		for i := range value.NumField() {
			err = errors.Join(err, fill(value.Field(i), defaults.Field(i)))
		}
	case value.Kind() == reflect.Map || value.Kind() == reflect.Pointer:
		return mergeInto(value, defaults)
	}
	return err
}

func mergeInto(value, defaults reflect.Value) error {
	over, overErr := fieldsOf(value)
	below, belowErr := fieldsOf(defaults)
	if err := errors.Join(overErr, belowErr); err != nil || over == nil { // A scalar replaces its default.
		return err
	} else if len(over) == 0 {
		value.Set(defaults)
		return nil
	}
	data, err := json.Marshal(mergeMaps(below, over))
	value.SetZero()
	return errors.Join(err, json.Unmarshal(data, value.Addr().Interface()))
}

// fieldsOf returns nil for a value that is not an object in JSON.
func fieldsOf(value reflect.Value) (content.Map, error) {
	if t := value.Type().Elem(); value.Kind() == reflect.Pointer && !value.IsNil() && t.Kind() == reflect.Struct && !isMarshaler(t) {
		return contentOf(value)
	}
	var decoded content.Value
	data, err := json.Marshal(value.Interface())
	err = errors.Join(err, utiljson.Unmarshal(data, &decoded))
	return content.AsMap(decoded), err
}

func mergeMaps(below, over content.Map) content.Map {
	for key, value := range below {
		switch own, isSet := over[key]; {
		case !isSet:
			over[key] = value
		case own == nil:
			delete(over, key)
		case content.AsMap(own) != nil:
			mergeMaps(content.AsMap(value), content.AsMap(own))
		}
	}
	return over
}
