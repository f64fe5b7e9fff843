package ssa

import (
	"errors"
	"fmt"

	"github.com/spf13/pflag"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/existing"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// edit is the plugin's part of `edit`.
type edit struct {
	runtimeOption
	ssa, diff, strictValidation bool
	kinds                       list

	config             config.Config
	runtime            project.Runtime
	support            *existing.Support
	selected, declared []project.Kind
}

func (*edit) UpdateMetadata(cli plugin.CLIMetadata, meta *plugin.SubcommandMetadata) {
	meta.Examples += fmt.Sprintf(`
  # Generate apply configurations for the project's kinds, or refresh the copied packages
  %[1]s edit --ssa

  # Make Create, Update and Patch fail on a field that the cluster does not know
  %[1]s edit --strict-validation
`, cli.CommandName)
}

func (e *edit) BindFlags(flags *pflag.FlagSet) {
	flags.BoolVar(&e.ssa, "ssa", false,
		"Add apply configurations, their generator and internal/apply to the project. No controller is touched")
	flags.Var(&e.kinds, "kinds", "With --ssa, the kinds to generate for (default all that have not opted out)")
	flags.BoolVar(&e.diff, "diff", false, "Add the target diff alone, with no apply configurations. --ssa includes it")
	e.bindRuntime(flags, "With --ssa or --diff, import")
	flags.BoolVar(&e.strictValidation, "strict-validation", false,
		"Make the manager's client refuse to write fields that the cluster does not know")
}

func (e *edit) InjectConfig(cfg config.Config) error {
	e.config = cfg
	return nil
}

func (e *edit) PreScaffold(fs machinery.Filesystem) (err error) {
	switch {
	case e.kinds != nil && !e.ssa:
		return errors.New("--kinds needs --ssa")
	case e.runtimeChoice != "" && !e.ssa && !e.diff:
		return errors.New("--runtime needs --ssa or --diff")
	case !e.ssa && !e.diff:
		return nil
	}
	if e.runtime, err = e.chooseAndRecordRuntime(fs.FS, e.config); err != nil || !e.ssa {
		return err
	}
	if e.support, err = existing.PlanSupport(fs.FS, e.runtime); err != nil {
		return err
	}
	e.selected, e.declared, err = kinds.Select(fs.FS, e.kinds.distinct())
	return err
}

func (e *edit) Scaffold(fs machinery.Filesystem) error {
	if e.strictValidation {
		if err := existing.AddStrictValidation(fs.FS); err != nil {
			return err
		}
	}
	if e.diff && !e.ssa {
		return existing.AddDiffAlone(fs.FS, e.runtime)
	}
	if !e.ssa {
		return nil
	}
	if err := existing.Enable(fs.FS, e.config, e.selected, e.declared); err != nil {
		return err
	}
	generated, err := e.support.Write(fs.FS)
	if err != nil {
		return err
	}
	existing.AdviseOnRecords(fs.FS, generated)
	return existing.ExtendAgentsGuide(fs.FS)
}

func (e *edit) PostScaffold() error {
	if e.strictValidation {
		fmt.Println("The manager's client is now strict. Where a CRD may be upgraded after the operator, " +
			"start the manager with --strict-validation=false until it is.")
	}
	if e.ssa {
		fmt.Println("Next: `make generate` now keeps the apply configurations up to date. Use them in a controller\n" +
			"with the package apply (`go doc apply`), or scaffold one with:\n" +
			"$ kubebuilder-ssa create api --group GROUP --version VERSION --kind KIND --resource=false --controller --ssa")
	}
	return nil
}
