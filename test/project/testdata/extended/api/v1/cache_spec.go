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

	// tlsSecretName names a Secret with a certificate. The pods are replaced when it changes.
	// +optional
	TLSSecretName string `json:"tlsSecretName,omitempty"`

	// podTemplate is laid over the pod template that the operator builds.
	// +optional
	PodTemplate *PodTemplate `json:"podTemplate,omitempty"`
}

// PodTemplate has the parts of a pod template that users can set. Unlike corev1's, it requires no containers.
type PodTemplate struct {
	Metadata PodMetadata `json:"metadata,omitempty,omitzero"`
	Spec     PodSpec     `json:"spec,omitempty,omitzero"`
}

// PodMetadata is added to that of each pod.
type PodMetadata struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
}

// PodSpec is merged into that of each pod. A container with a new name is a sidecar.
type PodSpec struct {
	// +listType=map
	// +listMapKey=name
	Containers []corev1.Container `json:"containers,omitempty"`
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`
}
