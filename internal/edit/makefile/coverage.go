package makefile

import (
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

// stockPackages is how kubebuilder's target test lists the packages.
const stockPackages = "go list ./... | grep -v /e2e"

// LeaveOutOfCoverage keeps a folder that has no tests out of kubebuilder's target test, where it would count as not covered.
func LeaveOutOfCoverage(fs afero.Fs, dir string) error {
	return replace(fs, stockPackages+")", stockPackages+without(dir)+")")
}

// RestoreCoverage undoes that.
func RestoreCoverage(fs afero.Fs, dir string) error {
	return replace(fs, stockPackages+without(dir)+")", stockPackages+")")
}

// without does not match a folder whose name only starts in the same way.
func without(dir string) string { return " | grep -Ev '/" + dir + "(/|$$)'" }

func replace(fs afero.Fs, old, replacement string) error {
	return textfile.EditIfPresent(fs, Name, func(text string) string { return strings.ReplaceAll(text, old, replacement) })
}
