package scaffolds

import (
	"errors"
	"fmt"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// Support is what all SSA kinds of a project share: the generator, its target, and internal/apply.
type Support struct{ copies changes }

// PlanSupport refuses a project that the scaffold would not work in. It writes nothing.
func PlanSupport(files afero.Fs) (*Support, error) {
	if err := checkRuntime(files); err != nil {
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
	if err := errors.Join(s.copies.commit(files), makefile.Wire(files), extendDockerfile(files, applyDir), markGenerated(files)); err != nil {
		return nil, err
	}
	return generate(files)
}
