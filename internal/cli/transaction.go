package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/afero"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/journal"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// transaction makes a command finish or change nothing. kubebuilder has no hook that runs after a failure.
type transaction struct {
	resource *resource.Resource // of `create api`
	output   *os.File           // of the tools that it runs
	journal  *journal.Journal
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
			if err := t.begin(); err != nil {
				return err
			}
		}
		return scaffold(cmd, args)
	}
}

func (t *transaction) begin() (err error) {
	// SIGPIPE is among them so that `| head` does not end the process halfway.
	t.ctx, t.stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGPIPE)
	t.journal, err = journal.Begin(".", "api", "cmd", "config", "hack", "internal", "test")
	return err
}

func (t *transaction) active() bool { return t.journal != nil }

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
		return t.journal.Discard()
	}
	if undoErr := t.journal.Rollback(); undoErr != nil {
		return errors.Join(err, undoErr)
	}
	return fmt.Errorf("%w\nNo file was changed", err)
}

// run runs a tool. An interruption ends it and all that it started, so that nothing writes after the rollback.
func (t *transaction) run(dir string, command ...string) error {
	text := strings.Join(command, " ")
	slog.Info("Running " + text)
	cmd := exec.CommandContext(t.ctx, command[0], command[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, t.output, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("`%s` failed, with the output above: %w", text, err)
	}
	return nil
}

// compile builds the packages of those of some files that are Go, and of the main module.
func (t *transaction) compile(paths []string) error {
	dirs := sets.New[string]()
	for _, path := range paths {
		if module, _ := project.ModuleDir(afero.NewOsFs(), filepath.Dir(path)); module == "." && filepath.Ext(path) == ".go" {
			dirs.Insert("./" + filepath.Dir(path))
		}
	}
	if dirs.Len() == 0 {
		return nil
	}
	return t.run(".", append([]string{"go", "build", "-o", os.DevNull}, sets.List(dirs)...)...)
}

// tidy updates a module's requirements, and its vendor folder if it has one.
func (t *transaction) tidy(dir string) error {
	exists := func(path string) bool {
		_, err := os.Stat(path)
		return err == nil
	}
	inWorkspace := exists("go.work") && os.Getenv("GOWORK") != "off"
	if err := t.run(dir, "go", "mod", "tidy"); err != nil {
		// tidy ignores go.work, and so fails on a module that only the workspace supplies.
		if !inWorkspace || t.run(dir, "go", "list", "-deps", "-f", "{{if false}}{{end}}", "./...") != nil {
			return err
		}
		slog.Warn("`go mod tidy` does not work in this workspace, but every import resolves")
	}
	switch {
	case !exists(filepath.Join(dir, "vendor", "modules.txt")):
		return nil
	case inWorkspace && dir == ".":
		return t.run(dir, "go", "work", "vendor")
	}
	return t.run(dir, "go", "mod", "vendor")
}
