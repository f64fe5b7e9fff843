package makefile

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

const diffTarget = `
.PHONY: diff
diff: %s## Show what this code would change in the current cluster, and write nothing. Narrow it with DIFF_FLAGS.
	go build -o bin/manager %s
	bin/manager --diff $(DIFF_FLAGS)
`

var (
	diffRule    = regexp.MustCompile(`(?m)^diff\s*:`)
	ourDiffRule = regexp.MustCompile(`(?m)^\t.*(?:manager --diff(?: |$)|--diff \$\(DIFF_FLAGS\))`)
	plainPath   = regexp.MustCompile(`^[\w./-]+$`)
)

// HasDiff reports whether a recipe runs the manager's diff.
func HasDiff(fs afero.Fs) bool {
	_, all, _ := readAll(fs)
	return ourDiffRule.MatchString(all)
}

// AddDiff adds the target diff, for the program in a folder.
func AddDiff(fs afero.Fs, dir string) error {
	_, all, err := readAll(fs)
	switch {
	case err != nil:
		return err
	case diffRule.MatchString(all):
		return errors.New("there is a target named diff already")
	case !plainPath.MatchString(dir):
		return fmt.Errorf("%q cannot stand in a recipe", dir)
	}
	return addTarget(fs, func(prerequisite string) string {
		return fmt.Sprintf(diffTarget, prerequisite, strings.TrimSuffix("./"+dir, "/."))
	})
}

// addTarget appends one that needs the generated code.
func addTarget(fs afero.Fs, rule func(prerequisite string) string) error {
	prerequisite := ""
	if HasGenerate(fs) {
		prerequisite = "generate "
	}
	return textfile.Edit(fs, Name, func(text string) (string, error) {
		return strings.TrimSuffix(text, "\n") + "\n" + rule(prerequisite), nil
	})
}
