// +groupName=example.com
package v2

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// +kubebuilder:object:root=true
type Fleet struct {
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// +listType=set
	Names []string `json:"names"` // want list-type-differs
	// +listType=atomic
	Times []metav1.Time `json:"times"`
}
