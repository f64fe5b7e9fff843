// +kubebuilder:object:generate=true
package shared

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

type Endpoint struct {
	Name string `json:"name"`
	// +optional
	Port int32 `json:"port"`
}

type Status struct {
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}
