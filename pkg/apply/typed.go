package apply

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1ac "k8s.io/client-go/applyconfigurations/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// FromObject lets a Writer apply a typed object, such as an *appsv1.Deployment, of any kind in the client's scheme.
//
// What is stored is what Create would store. A pointer that is not nil is set, even to zero. Other zero
// values, and the status, are left out, and so are not owned. A custom kind's required fields are always sent.
func FromObject(obj client.Object) runtime.ApplyConfiguration { return &objectConfig{obj} }

type objectConfig struct{ object client.Object }

func (*objectConfig) IsApplyConfiguration() {}

// Object lets code without a scheme find the kind.
func (c *objectConfig) Object() client.Object { return c.object }

func (c *objectConfig) MarshalJSON() ([]byte, error) {
	fields, err := typed.ObjectContent(c.object)
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

// FromValue returns the apply configuration of a value of an API type, by the rules of [FromObject], or nil for nil.
// It panics if Config is not the value's, which is a fault of the program and never of the value.
func FromValue[Config, Value any](value *Value) *Config {
	if value == nil {
		return nil
	}
	fields, err := typed.Content(value)
	return mustConfig[Config](fields, err)
}

// FromValues is [FromValue] for each item of a list.
func FromValues[Config, Value any](values []Value) []*Config {
	configs := make([]*Config, len(values))
	for i := range values {
		configs[i] = FromValue[Config](&values[i])
	}
	return configs
}

// Overlay returns a copy of base with what a user's value sets laid over it, such as a pod template in a spec.
//
// Maps merge, and lists merge by their keys, with new items last. Tolerations and envFrom are added to. An env entry,
// a volume and any other list without keys are replaced whole. A nil value changes nothing. It panics as [FromValue] does.
//
// For a pod template, the value may be of a type of your own that has only some of the fields.
func Overlay[Config, Value any](base *Config, value *Value) *Config {
	if value == nil {
		return base
	} else if base == nil {
		return FromValue[Config](value)
	}
	below, baseErr := runtime.DefaultUnstructuredConverter.ToUnstructured(base)
	over, overErr := typed.Content(value)
	overlay := typed.Overlay[Value]
	if _, isPodTemplate := any(base).(*corev1ac.PodTemplateSpecApplyConfiguration); isPodTemplate {
		overlay = typed.Overlay[corev1.PodTemplateSpec]
	}
	merged, err := overlay(below, over)
	return mustConfig[Config](merged, errors.Join(baseErr, overErr, err))
}

func mustConfig[Config any](fields content.Map, err error) *Config {
	config := new(Config)
	if err == nil {
		err = runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(fields, config, true)
	}
	if err != nil {
		panic(fmt.Errorf("apply: the value does not fit %T: %w", config, err))
	}
	return config
}
