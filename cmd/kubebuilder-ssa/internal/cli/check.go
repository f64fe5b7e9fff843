package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/kubebuilderssa/kubebuilder-ssa/cmd/kubebuilder-ssa/internal/report"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/check"
)

// errFindings ends the process with 1. The findings have been printed.
var errFindings = errors.New("there are findings")

// cannotCheck ends it with 2.
type cannotCheck struct{ error }

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check [PATH... | -]",
		Short: "Find Server-Side Apply faults in API types, manifests and Go code",
		Long: `Find Server-Side Apply faults in API types, CRDs, manifests, Go code and go.mod, offline.

With no path it checks the project that the working directory is in. The comment
"ssa:ignore RULE", on a line or above it, silences a rule there.

Exit codes: 0 for no findings or only warnings; 1 for errors, or warnings under --strict;
2 if it could not run, or refused an input.`,
		Example: "  " + commandName + " check\n  helm template ./chart | " + commandName + " check -",
	}
	fix := cmd.Flags().Bool("fix", false, "Make the safe fixes in the files")
	strict := cmd.Flags().Bool("strict", false, "Fail on warnings too")
	format := cmd.Flags().String("format", "text", "Output format: text, json or sarif")
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return cannotCheck{pointToHelp(cmd, err)} })

	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		write, ok := report.Formats[*format]
		if !ok {
			return cannotCheck{fmt.Errorf("--format is %q, and must be text, json or sarif", *format)}
		}
		if len(paths) == 0 {
			root, err := projectRoot()
			if err != nil {
				return cannotCheck{err}
			}
			paths = []string{root}
		}
		// The limits on inputs bound what is in use; left alone, the heap would grow to twice that.
		if os.Getenv("GOMEMLIMIT") == "" {
			debug.SetMemoryLimit(800 << 20)
		}
		outcome, err := check.Run(check.Options{Paths: paths, Stdin: cmd.InOrStdin(), Fix: *fix})
		if err != nil && *format == "text" && outcome.Summary == (check.Summary{}) {
			return cannotCheck{err} // with no summary, which would look clean
		}
		if err := errors.Join(err, write(cmd.OutOrStdout(), outcome)); err != nil {
			return cannotCheck{err}
		}
		if outcome.Summary.Errors > 0 || *strict && outcome.Summary.Warnings > 0 {
			return errFindings
		}
		return nil
	}
	return cmd
}

// projectRoot returns the relative path of the nearest folder that has a go.mod.
func projectRoot() (string, error) {
	var below os.FileInfo
	for dir := "."; ; dir = filepath.Join(dir, "..") {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
		info, err := os.Stat(dir)
		if err != nil || os.SameFile(info, below) {
			return "", errors.New("there is no go.mod here or in a folder above; go to a project, or name files or folders to check")
		}
		below = info
	}
}
