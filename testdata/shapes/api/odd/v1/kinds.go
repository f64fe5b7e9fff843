package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Object gives the kinds their metadata, one level down.
type Object struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// No test copies these kinds, but Extract asks for a runtime.Object.
func (*Object) DeepCopyObject() runtime.Object { return nil }
func (*Shapes) DeepCopyObject() runtime.Object { return nil }

// The names of these kinds are keywords or packages, in lower case. They have no spec and no status.
type (
	// +kubebuilder:object:root=true
	Type struct {
		Object `json:",inline"`
	}
	// +kubebuilder:object:root=true
	Package struct {
		Object `json:",inline"`
	}
	// +kubebuilder:object:root=true
	Interface struct {
		Object `json:",inline"`
	}
	// +kubebuilder:object:root=true
	Map struct {
		Object `json:",inline"`
	}
	// +kubebuilder:object:root=true
	Internal struct {
		Object `json:",inline"`
	}
)

// +kubebuilder:object:root=true
// +kubebuilder:ac:generate=false
type OptedOut struct {
	Object `json:",inline"`
}
