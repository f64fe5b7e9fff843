package ssa

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/afero"
	"github.com/spf13/pflag"
	"golang.org/x/mod/module"
	"golang.org/x/mod/semver"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/projectfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/copies"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/existing"
)

// runtimeOption is the flag --runtime.
type runtimeOption struct {
	runtimeChoice string
}

func (o *runtimeOption) bindRuntime(flags *pflag.FlagSet, usageStart string) {
	flags.StringVar(&o.runtimeChoice, "runtime", "",
		usageStart+" the package apply from the module PATH@VERSION, which the command runtime export writes. The value copy goes back to internal/apply")
}

// chooseRuntime keeps the project's, unless the flag names another. go.mod counts before PROJECT, since a bot may have raised its version.
func (o *runtimeOption) chooseRuntime(files afero.Fs, recorded string) (project.Runtime, error) {
	required, err := project.FindRuntime(files)
	if err != nil {
		return required, err
	}
	if copied, _ := copies.ReleaseIn(files, project.ApplyDir); copied != "" { // As an external plugin, we cannot keep PROJECT up to date.
		recorded = ""
	}
	choice := cmp.Or(o.runtimeChoice, required.String(), recorded, existing.CopyChoice)
	if required.IsCopy() {
		return existing.FetchRuntime(choice)
	}
	switch order := semver.Compare(existing.ReleaseInUse(required), copies.Release()); {
	case order > 0 && choice == existing.CopyChoice:
		return required, fmt.Errorf("%s is of a newer release than this command, whose copy would downgrade it; upgrade the command", required)
	case order >= 0 && choice == required.String():
		return required, nil
	}
	return existing.FetchRuntime(choice)
}

// chooseAndRecordRuntime is for the commands that kubebuilder saves no PROJECT after.
func (o *runtimeOption) chooseAndRecordRuntime(files afero.Fs, cfg config.Config) (project.Runtime, error) {
	rec, err := loadRecord(cfg)
	if err != nil {
		return project.Runtime{}, err
	}
	runtime, err := o.chooseRuntime(files, rec.Runtime)
	header, headerErr := projectfile.ReadHeader(files)
	if err := errors.Join(err, headerErr); err != nil || rec.Runtime == runtime.String() || !header.IsGoV4() {
		return runtime, err
	}
	rec.Runtime = runtime.String()
	if err := rec.save(cfg); err != nil {
		return runtime, err
	}
	return runtime, projectfile.SetPlugin(files, cfg, plugin.KeyFor(Plugin{}))
}

// exportRuntime is `runtime export`. The root of its file system is the module's folder.
type exportRuntime struct {
	module string
}

func (e *exportRuntime) BindFlags(flags *pflag.FlagSet) {
	flags.StringVar(&e.module, "module", "", "The path of the module, as in git.example.com/platform/ssa")
}

// PreScaffold reads no file, so it can come before the folder is made.
func (e *exportRuntime) PreScaffold(machinery.Filesystem) error {
	if e.module == "" {
		return errors.New("name the module's path with --module")
	}
	if err := module.CheckPath(e.module); err != nil {
		return fmt.Errorf("--module: %w", err)
	}
	return nil
}

func (e *exportRuntime) Scaffold(fs machinery.Filesystem) error {
	plan, err := copies.PlanExport(fs.FS, e.module)
	if err != nil {
		return err
	}
	if err := plan.Commit(fs.FS); err != nil {
		return err
	}
	fmt.Printf("Exported the runtime of kubebuilder-ssa %[1]s: %[3]d files written, %[4]d removed.\n"+
		"Next: commit the folder, tag it %[5]s and push it. Then, in each project:\n$ kubebuilder-ssa edit --ssa --runtime %[2]s@%[5]s\n",
		copies.Release(), e.module, len(plan.Write), len(plan.Remove), copies.TagFor(e.module))
	return nil
}
