package parent

import (
	"maps"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	metav1ac "k8s.io/client-go/applyconfigurations/meta/v1"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// GroupVersion is that of Parent.
var GroupVersion = schema.GroupVersion{Group: "test.example.com", Version: "v1"}

// Parent is the kind.
type Parent struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`
	Spec              Spec   `json:"spec,omitzero"`
	Status            Status `json:"status,omitzero"`
}

// Spec is what a user asks for.
type Spec struct {
	Image string `json:"image,omitempty"`
}

// Status is what controllers report.
type Status struct {
	Count        int32                           `json:"count,omitempty"`
	Phase        string                          `json:"phase,omitempty"`
	Conditions   []metav1.Condition              `json:"conditions,omitempty"`
	ApplyRecords map[string]runtime.RawExtension `json:"applyRecords,omitempty"`
}

// List is a list of Parent.
type List struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []Parent `json:"items"`
}

// DeepCopyObject implements runtime.Object.
func (p *Parent) DeepCopyObject() runtime.Object {
	out := *p
	p.DeepCopyInto(&out.ObjectMeta)
	out.Status.Conditions = slices.Clone(p.Status.Conditions)
	out.Status.ApplyRecords = maps.Clone(p.Status.ApplyRecords) // Nothing changes a record's bytes in place.
	return &out
}

// DeepCopyObject implements runtime.Object.
func (l *List) DeepCopyObject() runtime.Object {
	out := *l
	out.Items = make([]Parent, len(l.Items))
	for i := range l.Items {
		out.Items[i] = *l.Items[i].DeepCopyObject().(*Parent)
	}
	return &out
}

// Config is the apply configuration of a Parent, in the form that a generator gives it.
type Config struct {
	metav1ac.TypeMetaApplyConfiguration    `json:",inline"`
	*metav1ac.ObjectMetaApplyConfiguration `json:"metadata,omitempty"`
	Status                                 *StatusConfig `json:"status,omitempty"`
}

// StatusConfig is that of its status.
type StatusConfig struct {
	Count      *int32                                  `json:"count,omitempty"`
	Phase      *string                                 `json:"phase,omitempty"`
	Conditions []*metav1ac.ConditionApplyConfiguration `json:"conditions,omitempty"`
}

// IsApplyConfiguration implements runtime.ApplyConfiguration.
func (*Config) IsApplyConfiguration() {}

// GetNamespace completes the getters that controller-runtime looks for.
func (c *Config) GetNamespace() *string { return c.Namespace }

// WithConditions returns a configuration for the status of p.
func (p *Parent) WithConditions(conditions ...*metav1ac.ConditionApplyConfiguration) *Config {
	return &Config{
		TypeMetaApplyConfiguration:   *metav1ac.TypeMeta().WithAPIVersion(GroupVersion.String()).WithKind("Parent"),
		ObjectMetaApplyConfiguration: metav1ac.ObjectMeta().WithName(p.Name).WithNamespace(p.Namespace),
		Status:                       &StatusConfig{Conditions: conditions},
	}
}

// Scheme knows Parent, CRDs and the built-in kinds.
func Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	utilruntime.Must(clientgoscheme.AddToScheme(scheme))
	utilruntime.Must(apiextensionsv1.AddToScheme(scheme))
	scheme.AddKnownTypes(GroupVersion, &Parent{})
	scheme.AddKnownTypeWithName(GroupVersion.WithKind("ParentList"), &List{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return scheme
}

// CRD defines Parent.
func CRD() *apiextensionsv1.CustomResourceDefinition {
	crd := &apiextensionsv1.CustomResourceDefinition{}
	utilruntime.Must(yaml.UnmarshalStrict([]byte(definition), crd))
	return crd
}

const definition = `
metadata: {name: parents.test.example.com}
spec:
  group: test.example.com
  scope: Namespaced
  names: {kind: Parent, plural: parents}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              image: {type: string}
          status:
            type: object
            properties:
              count: {type: integer}
              phase: {type: string}
              applyRecords:
                type: object
                additionalProperties: {type: object, x-kubernetes-preserve-unknown-fields: true}
              conditions:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [type]
                items:
                  type: object
                  required: [type, status, reason, message, lastTransitionTime]
                  properties:
                    type: {type: string}
                    status: {type: string}
                    reason: {type: string}
                    message: {type: string}
                    lastTransitionTime: {type: string, format: date-time}
                    observedGeneration: {type: integer}
`
