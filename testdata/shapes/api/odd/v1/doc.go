// +groupName=odd.example.com
// +kubebuilder:ac:generate=true
package v1
