// +groupName=compat.example.com
// +kubebuilder:object:generate=true
// +kubebuilder:ac:generate=true
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var SchemeGroupVersion = schema.GroupVersion{Group: "compat.example.com", Version: "v1"}

// +genclient:method=ApplyScale,verb=apply,subresource=scale,input=k8s.io/api/autoscaling/v1.Scale,result=k8s.io/api/autoscaling/v1.Scale
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
type Fleet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec   FleetSpec   `json:"spec"`
	Status FleetStatus `json:"status"`
}

type (
	Flag  string
	Flags []Flag
)

type Common struct {
	Paused bool `json:"paused"`
}

type Ship struct {
	Name string `json:"name"`
}

type Marker struct{}

type FleetSpec struct {
	Common   `json:",inline"`
	Ships    []Ship                `json:"ships"`
	Reserve  *[]Ship               `json:"reserve"`
	ByPort   map[string]Ship       `json:"byPort"`
	Flag     Flag                  `json:"flag"`
	Flags    Flags                 `json:"flags"`
	Notes    map[string]*string    `json:"notes"`
	Key      []byte                `json:"key"`
	Selector *metav1.LabelSelector `json:"selector"`
	Marker   *Marker               `json:"marker"`
}

type FleetStatus struct {
	Conditions []metav1.Condition `json:"conditions"`
}
