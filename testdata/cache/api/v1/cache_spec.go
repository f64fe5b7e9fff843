package v1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// CacheSpec defines the desired state of Cache.
type CacheSpec struct {
	// image is the container image to run. It must run as a user other than root.
	// +required
	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`

	// replicas is the number of pods.
	// +required
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=100
	Replicas int32 `json:"replicas"`

	// storage is the size of each pod's volume. It can grow if its storage class allows that.
	// +required
	Storage resource.Quantity `json:"storage"`

	// resources are those of the server's container.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// tlsSecretName names a Secret with a certificate. The pods are replaced when it changes.
	// +optional
	TLSSecretName string `json:"tlsSecretName,omitempty"`

	// podTemplate is laid over the pod template that the operator builds.
	// +optional
	PodTemplate *corev1.PodTemplateSpec `json:"podTemplate,omitempty"`

	// paused leaves the children and the status as they are.
	// +optional
	Paused bool `json:"paused,omitempty"`
}
