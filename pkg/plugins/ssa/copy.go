package ssa

import (
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/existing"
)

// copyImported is the last step of `convert`. It copies the packages of apply that the project imports, and no generator.
type copyImported struct{}

func (copyImported) Scaffold(fs machinery.Filesystem) error { return existing.RefreshApply(fs.FS) }
