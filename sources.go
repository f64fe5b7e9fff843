// Package kubebuilderssa holds the source of the packages that the plugin copies into projects.
// It stands at the root of the module because go:embed reaches only downwards.
package kubebuilderssa

import "embed"

// Sources holds pkg/apply and pkg/applygen.
//
//go:embed pkg/apply/*.go pkg/applygen/*.go pkg/applygen/gen.mod pkg/applygen/gen.sum
var Sources embed.FS
