package kubebuilderssa

import "embed"

// Sources holds pkg/apply and pkg/applygen, and the licence and the manual that an exported module gets with them.
//
//go:embed pkg/apply/*.go pkg/apply/applytest pkg/apply/diff pkg/apply/mutate pkg/apply/internal pkg/applygen/*.go pkg/applygen/gen.mod pkg/applygen/gen.sum
//go:embed pkg/apply/VERSION pkg/apply/module.mod pkg/apply/module.sum LICENSE CHANGELOG.md docs/*.md testdata/cache
var Sources embed.FS
