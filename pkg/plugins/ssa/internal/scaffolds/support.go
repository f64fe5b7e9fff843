package scaffolds

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// Support is what all SSA kinds of a project share: the generator, its target, and internal/apply.
type Support struct{ copies changes }

// PlanSupport refuses a project that the scaffold would not work in. It writes nothing.
func PlanSupport(files afero.Fs) (*Support, error) {
	if err := project.CheckRuntime(files); err != nil {
		return nil, err
	}
	if _, err := files.Stat(makefile.Name); err != nil {
		return nil, fmt.Errorf("the project needs a Makefile: %w", err)
	}
	copies, err := planCopies(files)
	return &Support{copies}, err
}

// Write adds or refreshes it, and generates the apply configurations of the kinds that are marked by now.
// It returns the kinds of their packages.
func (s *Support) Write(files afero.Fs) ([]project.Kind, error) {
	if err := errors.Join(s.copies.commit(files), makefile.Wire(files), extendDockerfile(files, applyDir), markGenerated(files), addDiff(files)); err != nil {
		return nil, err
	}
	return generate(files)
}

// HasGenerator reports whether the project has had `edit --ssa`, or an SSA kind.
func HasGenerator(files afero.Fs) bool {
	exists, _ := afero.DirExists(files, generatorDir)
	return exists
}

// RefreshApply adds or refreshes internal/apply alone.
func RefreshApply(files afero.Fs) error {
	copies, err := planCopies(files)
	if err != nil {
		return err
	}
	isOther := func(path string) bool { return !strings.HasPrefix(path, applyDir+"/") }
	maps.DeleteFunc(copies.write, func(path string, _ []byte) bool { return isOther(path) })
	copies.remove = slices.DeleteFunc(copies.remove, isOther)
	return errors.Join(copies.commit(files), extendDockerfile(files, applyDir), markGenerated(files), addDiff(files))
}
