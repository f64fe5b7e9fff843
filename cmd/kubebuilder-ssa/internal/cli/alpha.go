package cli

import (
	"fmt"
	"path/filepath"
	"slices"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// protectReconcilers stops a command that scaffolds the project anew with stock kubebuilder.
func protectReconcilers(cmd *cobra.Command) {
	cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		dir, _ := cmd.Flags().GetString("input-dir")
		dir, err := filepath.Abs(dir)
		if err != nil {
			return err
		}
		files := afero.NewBasePathFs(afero.NewOsFs(), dir)
		// A folder that cannot be read is for the command itself to report.
		controllers, _ := project.Controllers(files)
		if i := slices.IndexFunc(controllers, func(c project.Controller) bool { return c.UsesApply }); i >= 0 {
			return fmt.Errorf("`alpha generate` knows only kubebuilder's own scaffolds, and would drop the Server-Side Apply "+
				"reconciler in %s. To upgrade, run `%s edit --ssa`, which refreshes the generator and internal/apply, "+
				"and `alpha update`, which merges kubebuilder's own changes", controllers[i].File, commandName)
		}
		return cmd.Root().PersistentPreRunE(cmd, args)
	}
}
