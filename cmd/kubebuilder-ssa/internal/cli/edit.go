package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"regexp"
	"slices"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/overlay"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa"
)

// ssaEdit is the hooks that our plugin's `edit` has.
type ssaEdit interface {
	plugin.EditSubcommand
	plugin.HasFlags
	plugin.RequiresConfig
	plugin.HasPreScaffold
	plugin.HasPostScaffold
}

// takeOverEdit runs our plugin alone when one of its flags is given. go/v4's `edit` needs a Dockerfile
// and rewrites it, and kubebuilder would then save PROJECT without its comments.
func takeOverEdit(cmd *cobra.Command, tx *transaction) {
	edit := ssa.Plugin{}.GetEditSubcommand().(ssaEdit)
	ours := pflag.NewFlagSet("", pflag.ContinueOnError)
	edit.BindFlags(ours)
	dryRun := cmd.Flags().Bool("dry-run", false, "With --ssa, --diff or --strict-validation, print a diff and write nothing")

	cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		var errs []error
		var foreign string
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if ours.Lookup(flag.Name) != nil && flag.Value.Type() == "bool" && flag.Value.String() == "false" {
				errs = append(errs, fmt.Errorf("`edit` cannot undo --%s; revert its changes with git", flag.Name))
			} else if ours.Lookup(flag.Name) != nil {
				errs = append(errs, ours.Set(flag.Name, flag.Value.String()))
			} else if flag.Name != "dry-run" && flag.Name != "plugins" {
				foreign = flag.Name
			}
		})
		switch {
		case errors.Join(errs...) != nil:
			return errors.Join(errs...)
		case ours.NFlag() == 0 && *dryRun:
			return errors.New("--dry-run needs --ssa, --diff or --strict-validation")
		case ours.NFlag() == 0:
			return cmd.Root().PersistentPreRunE(cmd, args)
		case foreign != "":
			return fmt.Errorf("--%s needs an `edit` of its own", foreign)
		case len(args) > 0:
			return fmt.Errorf("unexpected argument %q; name kinds with --kinds A,B", args[0])
		}
		cmd.PreRunE, cmd.PostRunE = nil, nil
		cmd.RunE = func(*cobra.Command, []string) error {
			return runEdit(edit, tx, *dryRun, func([]string) error { return nil })
		}
		return nil
	}
}

// runEdit passes the files that it has written to verify.
func runEdit(edit ssaEdit, tx *transaction, dryRun bool, verify func(paths []string) error) error {
	if dryRun {
		slog.SetDefault(slog.New(lineHandler{os.Stderr})) // the standard output is for the diff
	}
	cfg, _, err := project.Config(afero.NewOsFs())
	if err != nil {
		return err
	}
	if err := edit.InjectConfig(cfg); err != nil {
		return err
	}
	files := overlay.New()
	changes, err := files.Scaffold(edit)
	switch {
	case err != nil:
		return err
	case len(changes) == 0:
		slog.Info("Nothing to change")
		return nil
	case dryRun:
		err = writeDiffs(os.Stdout, changes)
		slog.Info("Nothing was written. A real run also runs `go mod tidy`")
		return err
	}

	if err := commit(tx, files, changes); err != nil {
		return err
	}
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	if err := verify(paths); err != nil {
		return err
	}
	summarize(changes)
	return edit.PostScaffold()
}

func commit(tx *transaction, files *overlay.FS, changes []overlay.Change) error {
	tx.begin()
	paths := []string{"go.mod"} // the main module may need what an API module now does
	for _, change := range changes {
		if err := change.Commit(tx.disk); err != nil {
			return err
		}
		paths = append(paths, change.Path)
	}
	modules, err := project.ModuleDirs(files, paths)
	for _, dir := range modules {
		if err == nil {
			err = tx.tidy(dir)
		}
	}
	return err
}

// generatedFolder matches the folders whose files are not worth listing one by one.
var generatedFolder = regexp.MustCompile(`^(internal/apply|hack/applygen|.*?\bapplyconfigurations?)/`)

func summarize(changes []overlay.Change) {
	lines := map[string]string{}
	for _, change := range changes {
		switch folder := generatedFolder.FindString(change.Path); {
		case folder != "" && change.After == nil:
			lines[folder] = cmp.Or(lines[folder], "removed")
		case folder != "":
			lines[folder] = "wrote"
		case change.Before == nil:
			lines[change.Path] = "added"
		case change.After == nil:
			lines[change.Path] = "removed"
		default:
			lines[change.Path] = "edited"
		}
	}
	fmt.Println("Changed:")
	for _, path := range slices.Sorted(maps.Keys(lines)) {
		fmt.Printf("  %-7s %s\n", lines[path], path)
	}
}
