package v1

import "k8s.io/apimachinery/pkg/api/resource"

// CacheSpec defines the desired state of Cache.
type CacheSpec struct {
	// image has Redis 6.2 or later, or Valkey.
	// +required
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`

	// replicas is the number of members. One of them is the primary.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Replicas int32 `json:"replicas"`

	// storage is the size of each member's volume. It can grow if its storage class allows that.
	// +required
	Storage resource.Quantity `json:"storage"`

	// maintenanceHours are the hours of the day, in UTC, in which members may restart. By default they always may.
	// +optional
	// +listType=set
	// +kubebuilder:validation:items:Minimum=0
	// +kubebuilder:validation:items:Maximum=23
	MaintenanceHours []int32 `json:"maintenanceHours,omitempty"`
}
