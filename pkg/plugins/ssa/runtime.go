package ssa

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/afero"
	"github.com/spf13/pflag"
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
func (o *runtimeOption) chooseRuntime(files afero.Fs, rec *record) (project.Runtime, error) {
	required, err := project.FindRuntime(files)
	if err != nil {
		return required, err
	}
	runtime, err := existing.FetchRuntime(cmp.Or(o.runtimeChoice, required.String(), rec.Runtime, existing.CopyChoice))
	rec.Runtime = runtime.String()
	return runtime, err
}

// chooseAndRecordRuntime is for the commands that kubebuilder saves no PROJECT after.
func (o *runtimeOption) chooseAndRecordRuntime(files afero.Fs, cfg config.Config) (project.Runtime, error) {
	rec, err := loadRecord(cfg)
	if err != nil {
		return project.Runtime{}, err
	}
	recorded := rec.Runtime
	runtime, err := o.chooseRuntime(files, rec)
	header, headerErr := projectfile.ReadHeader(files)
	if err := errors.Join(err, headerErr); err != nil || rec.Runtime == recorded || !header.IsGoV4() {
		return runtime, err
	}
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

func (e *exportRuntime) Scaffold(fs machinery.Filesystem) error {
	if e.module == "" {
		return errors.New("name the module's path with --module")
	}
	plan, err := copies.PlanExport(fs.FS, e.module)
	if err != nil {
		return err
	}
	if err := plan.Commit(fs.FS); err != nil {
		return err
	}
	fmt.Printf("Exported the runtime of kubebuilder-ssa %[1]s: %[3]d files written, %[4]d removed.\n"+
		"Next: commit the folder, tag it %[1]s and push it. Then, in each project:\n$ kubebuilder-ssa edit --ssa --runtime %[2]s@%[1]s\n",
		copies.Release(), e.module, len(plan.Write), len(plan.Remove))
	return nil
}
