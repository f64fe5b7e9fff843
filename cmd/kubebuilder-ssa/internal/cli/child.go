package cli

import (
	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa"
)

func childCommand(tx *transaction) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "child --for KIND (--owns KIND[=NAME],... | --from PATH)",
		Short: "Add children to a controller that uses Server-Side Apply",
		Long: `Add builders for more children to a controller, with their watches and RBAC markers, and record them in PROJECT.

The controller's own code stays as it is. If the result does not compile, nothing is changed.`,
		Example: "  " + commandName + " create child --for Web --owns Service=headless\n  " +
			commandName + " create child --for Web --from monitor.yaml",
		Args:             cobra.NoArgs,
		PersistentPreRun: func(*cobra.Command, []string) {}, // in place of kubebuilder's, which needs a PROJECT
	}
	child := ssa.Plugin{}.GetCreateChildSubcommand().(ssaEdit)
	child.BindFlags(cmd.Flags())
	dryRun := cmd.Flags().Bool("dry-run", false, "Print a diff and write nothing")
	cmd.RunE = func(*cobra.Command, []string) error {
		return runEdit(child, tx, *dryRun, func(paths []string) error {
			if makefile.HasGenerate(afero.NewOsFs()) { // the spec may have new fields to copy
				if err := tx.run(".", "make", "generate"); err != nil {
					return err
				}
			}
			return tx.compile(paths)
		})
	}
	return cmd
}
