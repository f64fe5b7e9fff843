package kubebuilderssa

import "embed"

// Sources holds pkg/apply and pkg/applygen.
//
//go:embed pkg/apply/*.go pkg/apply/applytest pkg/apply/diff pkg/apply/mutate pkg/apply/internal pkg/applygen/*.go pkg/applygen/gen.mod pkg/applygen/gen.sum
var Sources embed.FS
