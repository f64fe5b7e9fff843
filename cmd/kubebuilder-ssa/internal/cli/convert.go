package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path"
	"strings"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"
	modulepath "golang.org/x/mod/module"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"

	"github.com/kubebuilderssa/kubebuilder-ssa/cmd/kubebuilder-ssa/internal/report"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/overlay"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/convert"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa"
)

func convertCommand(tx *transaction) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "convert [PACKAGE...]",
		Short: "Move a project's controllers to Server-Side Apply",
		Long: `Rewrite the writes to children so that they go through Server-Side Apply, and list each write that is left.

Builders and mutate functions stay as they are. It copies in the package that the new code calls, and adds
patch to RBAC markers. If the result does not compile, nothing is changed. By default it reads ./...`,
		Example: "  " + commandName + " convert --dry-run\n  " + commandName + " convert ./internal/controller/...",
	}
	fieldOwner := cmd.Flags().String("field-owner", "", "The operator's name in managedFields (default <project>-controller)")
	dryRun := cmd.Flags().Bool("dry-run", false, "Print a diff and write nothing")
	format := cmd.Flags().String("format", "text", "Output format: text or json")
	addRuntime := ssa.Plugin{}.GetCopySubcommand()
	addRuntime.(plugin.HasFlags).BindFlags(cmd.Flags())

	cmd.RunE = func(cmd *cobra.Command, patterns []string) error {
		write, ok := report.ConversionFormats[*format]
		if !ok {
			return fmt.Errorf("--format is %q, and must be text or json", *format)
		}
		slog.SetDefault(slog.New(lineHandler{os.Stderr})) // the standard output is for the diff and the report
		tx.output = os.Stderr
		if err := addImportedMutator(tx, addRuntime, *dryRun); err != nil {
			return err
		}
		files := overlay.New()
		outcome, err := planConversion(files, convert.Options{Packages: patterns, FieldOwner: *fieldOwner})
		if err != nil {
			return err
		}
		if len(outcome.Converted) == 0 && *fieldOwner != "" {
			slog.Warn("Nothing is converted, so --field-owner has no effect. A converted package has its field owner in ssa_mutator.go")
		}
		var changes []overlay.Change
		if len(outcome.Converted) > 0 || cmd.Flags().Changed("runtime") {
			if changes, err = files.Scaffold(addRuntime); err != nil {
				return err
			}
		}
		var diff strings.Builder
		if *dryRun {
			err = writeDiffs(&diff, changes)
		} else if len(changes) > 0 {
			if err = commit(tx, files, changes); err == nil {
				var paths []string
				for _, converted := range outcome.Converted {
					paths = append(paths, converted.File)
				}
				err = tx.compile(paths)
			}
		}
		if err != nil {
			return err
		}
		return write(cmd.OutOrStdout(), report.Conversion{Report: outcome, DryRun: *dryRun, Diff: diff.String()})
	}
	return cmd
}

// addImportedMutator serves an author who calls the Mutator by hand. Their code does not compile before it is copied in.
func addImportedMutator(tx *transaction, addRuntime plugin.Scaffolder, dryRun bool) error {
	files := overlay.New()
	if !project.LacksImportedMutator(files) {
		return nil
	}
	if dryRun {
		return fmt.Errorf("the code imports %s, so it cannot be read before that is copied in; run the command without --dry-run", project.MutateDir)
	}
	changes, err := files.Scaffold(addRuntime)
	if err != nil {
		return err
	}
	return commit(tx, files, changes)
}

func planConversion(files *overlay.FS, options convert.Options) (*convert.Report, error) {
	cfg, _, err := project.Config(afero.NewOsFs())
	if err != nil {
		return nil, err
	}
	module, err := project.ImportPath(files, ".")
	if err != nil {
		return nil, err
	}
	options.FieldOwner = cmp.Or(options.FieldOwner, defaultName(cfg.GetProjectName(), module)+"-controller")
	if err := project.CheckManager(options.FieldOwner); err != nil {
		return nil, fmt.Errorf("--field-owner: %w", err)
	}
	if err := project.CheckControllerRuntime(files); err != nil {
		return nil, err
	}
	if len(options.Packages) == 0 {
		options.Packages = []string{"./..."}
	}
	slog.Info("Reading the code (a few minutes if it has not been built before)")
	// This downloads what the code imports, which the loader does not. Any fault is the loader's to name.
	_ = exec.Command("go", "list", "-e", "-deps", "./...").Run()
	return convert.Run(files, options)
}

// defaultName is the project's, unless the module has been renamed since that was recorded.
func defaultName(recorded, module string) string {
	if prefix, _, _ := modulepath.SplitPathVersion(module); !strings.Contains(strings.ToLower(module), strings.ToLower(recorded)) {
		return path.Base(prefix)
	}
	return recorded
}

func writeDiffs(out io.Writer, changes []overlay.Change) (err error) {
	for _, change := range changes {
		err = errors.Join(err, change.WriteDiff(out))
	}
	return err
}
