package diff

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// settings are the flags. A build without this package refuses them, where it would ignore a variable and run for real.
type settings struct {
	isEnabled                         bool
	namespace, name, selector, format string
	timeout                           time.Duration
}

var flags settings

func init() {
	if flag.Lookup("diff-output") != nil { // Another copy of this package has defined them.
		return
	}
	flag.BoolVar(&flags.isEnabled, "diff", false, "Print what the reconcilers would change in the cluster, write nothing, and exit.")
	flag.StringVar(&flags.namespace, "diff-namespace", "", "With --diff, only the parents in this namespace.")
	flag.StringVar(&flags.name, "diff-name", "", "With --diff, only the parents of this name.")
	flag.StringVar(&flags.selector, "diff-selector", "", "With --diff, only the parents with these labels.")
	flag.StringVar(&flags.format, "diff-output", "text", "With --diff, the format: text or json.")
	flag.DurationVar(&flags.timeout, "diff-timeout", 30*time.Second, "With --diff, how long one reconcile may take.")
}

var ourFlag = regexp.MustCompile(`^--?diff(?:$|=true$|-(?:namespace|name|selector|output|timeout)(?:$|=))`)

// check also refuses to let the operator run for real when a diff was meant.
func (s settings) check(args []string) error {
	isMeant := len(args) > 0 && args[0] == "diff" || slices.ContainsFunc(args, ourFlag.MatchString)
	_, err := labels.Parse(s.selector)
	switch {
	case isMeant && !s.isEnabled:
		return errors.New("a diff needs the flag --diff, before any other argument, and a call of flag.Parse before the manager is made")
	case !s.isEnabled:
	case s.format != "text" && s.format != "json":
		return fmt.Errorf("--diff-output is %q, and must be text or json", s.format)
	case err != nil:
		return fmt.Errorf("--diff-selector: %w", err)
	}
	return nil
}

// selects reports whether a parent has the namespace and the name that the flags ask for.
func (s settings) selects(parent types.NamespacedName) bool {
	return (s.namespace == "" || parent.Namespace == s.namespace) && (s.name == "" || parent.Name == s.name)
}

// exitOn ends the program itself, since main would exit with the code that means changes.
func exitOn(err error) {
	if err != nil {
		fmt.Fprintln(os.Stderr, "Error:", err)
		os.Exit(exitError)
	}
}
