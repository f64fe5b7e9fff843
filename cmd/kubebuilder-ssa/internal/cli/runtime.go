package cli

import (
	"errors"
	"os"

	"github.com/spf13/cobra"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/kubebuilder/v4/pkg/plugin"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa"
)

func runtimeCommand(tx *transaction) *cobra.Command {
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
		files := machinery.Filesystem{FS: tx.disk}
		if err := exporter.(plugin.HasPreScaffold).PreScaffold(files); err != nil {
			return err
		}
		// The journal works on the current folder.
		if err := errors.Join(os.MkdirAll(args[0], machinery.DefaultDirectoryPermission), os.Chdir(args[0])); err != nil {
			return err
		}
		tx.disk.NoteFiles()
		tx.begin()
		return exporter.Scaffold(files)
	}
	cmd := &cobra.Command{Use: "runtime", Short: "Make a module of the code that projects otherwise get a copy of"}
	cmd.AddCommand(export)
	return cmd
}
