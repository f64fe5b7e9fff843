// +groupName=served.example.com
// +kubebuilder:object:generate=true
// +kubebuilder:ac:generate=true
// +kubebuilder:ac:output:package="../applyconfiguration"
package v1

import (
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"example.com/shapes/shared"
)

// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:storageversion
type Gateway struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   GatewaySpec   `json:"spec,omitempty"`
	Status GatewayStatus `json:"status,omitempty"`
}

type Endpoints []*shared.Endpoint

type GatewaySpec struct {
	// +listType=map
	// +listMapKey=name
	Endpoints Endpoints `json:"endpoints,omitempty"`
	// +structType=atomic
	Primary *shared.Endpoint `json:"primary,omitempty"`
	// +listType=set
	Tags    []string                   `json:"tags,omitempty"`
	Routes  map[string]shared.Endpoint `json:"routes,omitempty"`
	Sidecar *Sidecar                   `json:"sidecar,omitempty"`
	Port    *intstr.IntOrString        `json:"port,omitempty"`
	Values  *apiextensionsv1.JSON      `json:"values,omitempty"`
	Raw     *runtime.RawExtension      `json:"raw,omitempty"`
}

type Sidecar struct {
	corev1.Container `json:",inline"`
	Enabled          bool `json:"enabled,omitempty"`
}

type GatewayStatus struct {
	shared.Status `json:",inline"`
	Address       string `json:"address,omitempty"`
}
