package cli

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/spf13/cobra"
)

var errInterrupted = errors.New("interrupted")

// boilerplate is what kubebuilder puts before an error: which of its hooks ran, and of which plugin.
var boilerplate = regexp.MustCompile(`^(error executing command|failed to [\w ]+: unable to [\w -]+ "[^"]+"): `)

func plainError(err error) error {
	for err != nil && boilerplate.MatchString(err.Error()) && errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

func pointToHelp(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
}

func exitCode(err error) int {
	switch _, isRefusal := errors.AsType[cannotCheck](err); {
	case err == nil:
		return 0
	case isRefusal:
		return 2
	case errors.Is(err, errInterrupted):
		return 130
	}
	return 1
}
