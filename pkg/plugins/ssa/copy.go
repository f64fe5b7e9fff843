package ssa

import (
	"github.com/spf13/pflag"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/existing"
)

// copyImported is the last step of `convert`. It gives the project the packages of apply that it imports, and no generator.
type copyImported struct {
	runtimeOption
}

func (c *copyImported) BindFlags(flags *pflag.FlagSet) { c.bindRuntime(flags, "Import") }

func (c *copyImported) Scaffold(fs machinery.Filesystem) error {
	cfg, _, err := project.Config(fs.FS)
	if err != nil {
		return err
	}
	runtime, err := c.chooseAndRecordRuntime(fs.FS, cfg)
	if err != nil {
		return err
	}
	return existing.RefreshApply(fs.FS, runtime)
}
