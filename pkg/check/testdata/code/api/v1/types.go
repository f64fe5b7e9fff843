// +groupName=example.com
package v1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// +kubebuilder:object:root=true

type Fleet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Ships []Ship          `json:"ships"` // want list-type-missing
	Env   []corev1.EnvVar `json:"env"`   // want list-type-missing
	Names []string        `json:"names"`
	Times []metav1.Time   `json:"times"`
	Typed Ships           `json:"typed"`
	// +ssa:ignore=list-type-missing
	// +optional
	Silenced []Ship `json:"silenced"`
	// +listType=map
	// +listMapKey=flag
	ByFlag []Ship `json:"byFlag"` // want list-key-optional
	//+listType=map
	//+listMapKey=name
	//+listMapKey=port
	ByName []Ship `json:"byName"`

	Conditions []metav1.Condition `json:"conditions"` // want conditions-not-keyed

	Template corev1.PodTemplateSpec `json:"template"` // want metadata-pruned undecodable-value
	Pod      corev1.PodSpec         `json:"pod"`      // want undecodable-value
	// +kubebuilder:pruning:PreserveUnknownFields
	Kept corev1.PodTemplateSpec `json:"kept"` // want undecodable-value

	// +kubebuilder:validation:Minimum=0
	Crew *int32 `json:"crew"` // want undecodable-value
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=9
	Masts   int32           `json:"masts"`
	Miles   int64           `json:"miles"`
	Flags   []byte          `json:"flags"`
	Berths  []int32         `json:"berths"`  // want undecodable-value
	Timeout metav1.Duration `json:"timeout"` // want undecodable-value
	Status  FleetStatus     `json:"status"`
}

type FleetStatus struct {
	Sunk int32 `json:"sunk"`
}

// +listType=atomic
type Ships []Ship

type Ship struct {
	Name string `json:"name"`
	Flag string `json:"flag,omitempty"`
	// +kubebuilder:default=home
	Port string `json:"port,omitempty"`
}

// NoKind is not in any CRD.
type NoKind struct {
	Ships []Ship `json:"ships"`
}

// +kubebuilder:object:root=true
// +kubebuilder:ac:generate=true
type Missing struct { // want stale-configuration
	metav1.ObjectMeta `json:"metadata,omitempty"`
}

// +kubebuilder:object:root=true
// +kubebuilder:ac:generate=true
type Dock struct {
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              DockSpec `json:"spec"`
}

type DockSpec struct { // want stale-configuration
	Same    int32  `json:"same"`    // want undecodable-value
	Added   string `json:"added"`   // want stale-configuration
	Retyped string `json:"retyped"` // want stale-configuration
}
