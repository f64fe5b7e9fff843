// +groupName=served.example.com
// +kubebuilder:object:generate=true
// +kubebuilder:ac:output:package="../applyconfiguration"
package v2

import v1 "example.com/shapes/api/served/v1"

// +kubebuilder:object:root=true
// +kubebuilder:ac:generate=true
type Gateway v1.Gateway
