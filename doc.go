// Package kubebuilderssa holds the source of the packages that the plugin copies into projects.
// It stands at the root of the module because go:embed reaches only downwards.
package kubebuilderssa
