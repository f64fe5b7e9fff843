package cli

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa"
)

func runtimeCommand() *cobra.Command {
	export := &cobra.Command{
		Use:   "export DIR --module PATH",
		Short: "Write the package apply and the generator as a module, for projects to import",
		Long: `Write the package apply and the generator as a Go module, with their licence and the manual.

DIR must be empty, or hold an earlier export. Commit, tag and push it, and pass it to --runtime.`,
		Example: "  " + commandName + " runtime export ../ssa --module git.example.com/platform/ssa",
		Args:    cobra.ExactArgs(1),
	}
	exporter := ssa.Plugin{}.GetExportSubcommand()
	exporter.(plugin.HasFlags).BindFlags(export.Flags())
	export.RunE = func(_ *cobra.Command, args []string) error {
		dir, err := filepath.Abs(args[0])
		if err != nil {
			return err
		}
		_, statErr := os.Stat(dir)
		if err := os.MkdirAll(dir, machinery.DefaultDirectoryPermission); err != nil {
			return err
		}
		// A symbolic link would hide what the folder holds.
		if dir, err = filepath.EvalSymlinks(dir); err != nil {
			return err
		}
		err = exporter.Scaffold(machinery.Filesystem{FS: afero.NewBasePathFs(afero.NewOsFs(), dir)})
		if err != nil && errors.Is(statErr, fs.ErrNotExist) {
			return errors.Join(err, os.RemoveAll(dir))
		}
		return err
	}
	cmd := &cobra.Command{Use: "runtime", Short: "Make a module of the code that projects otherwise get a copy of"}
	cmd.AddCommand(export)
	return cmd
}
