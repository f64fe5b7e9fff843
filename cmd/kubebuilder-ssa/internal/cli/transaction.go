package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/journal"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// transaction makes a command finish, or undo what it wrote. kubebuilder has no hook that runs after a failure.
type transaction struct {
	resource *resource.Resource // of `create api`
	output   *os.File           // of the tools that it runs
	disk     *journal.Journal
	ctx      context.Context
	stop     context.CancelFunc
}

// guard begins the transaction after the prompts and the validation, and before any plugin writes.
func (t *transaction) guard(cmd *cobra.Command) {
	cmd.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		if asked, _ := cmd.Flags().GetBool(ssaFlag); asked {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q; write a list with commas and no spaces, and a switch as --flag=false", args[0])
			}
			from, _ := cmd.Flags().GetString("from")
			if from == "-" && (!cmd.Flags().Changed("resource") || !cmd.Flags().Changed("controller")) {
				return errors.New("--from - needs --resource and --controller, since kubebuilder would ask for them on the standard input")
			}
			name, _ := cmd.Flags().GetString("controller-name")
			if err := project.CheckControllerName(name); err != nil {
				return err
			}
		}
		return cmd.Root().PersistentPreRunE(cmd, args)
	}
	scaffold := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		// With --force, a kind that has SSA keeps it, flag or no flag.
		if asked, _ := cmd.Flags().GetBool(ssaFlag); asked || t.resource != nil && t.resource.HasAPI() && t.resource.API.SSA {
			t.begin()
		}
		return scaffold(cmd, args)
	}
}

func (t *transaction) begin() {
	if t.active() { // A command may write in two steps, and then undoes both.
		return
	}
	// SIGPIPE is among them so that `| head` does not end the process halfway.
	t.ctx, t.stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	t.disk.Begin()
}

func (t *transaction) active() bool { return t.ctx != nil }

// end keeps the changes, or undoes them if the command failed or was interrupted.
func (t *transaction) end(err error) error {
	if !t.active() {
		return err
	}
	defer t.stop()
	if t.ctx.Err() != nil {
		err = errInterrupted
	}
	if err == nil {
		t.disk.Commit()
		return nil
	}
	switch others, undoErr := t.disk.Rollback(); {
	case undoErr != nil:
		return errors.Join(err, fmt.Errorf("cannot undo every change: %w", undoErr))
	case others != nil:
		const most = 20
		if len(others) > most {
			others = append(others[:most], "...")
		}
		return fmt.Errorf("%w\nThe command's own changes are undone. These files were changed meanwhile, and stay as they are: %s", err, strings.Join(others, ", "))
	}
	return fmt.Errorf("%w\nNo file was changed", err)
}
