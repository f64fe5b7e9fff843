package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/kubebuilderssa/kubebuilder-ssa/cmd/kubebuilder-ssa/internal/external"
)

func pluginCommand() *cobra.Command {
	action := func(use, short, done string, do func() (string, error)) *cobra.Command {
		return &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(*cobra.Command, []string) error {
			path, err := do()
			if err == nil {
				fmt.Printf(done, path)
			}
			return err
		}}
	}
	cmd := &cobra.Command{Use: "plugin", Short: "Install this program as a plugin of stock kubebuilder"}
	cmd.AddCommand(
		action("install", "Copy this program to where kubebuilder finds external plugins",
			"Installed %s\nUse it with:\n$ kubebuilder create api --plugins=go/v4,ssa/v1-alpha --ssa ...\n", external.Install),
		action("uninstall", "Remove the copy that `plugin install` made", "No plugin is left at %s\n", external.Uninstall),
	)
	return cmd
}
