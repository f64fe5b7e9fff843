package scaffolds

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/makefile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// Support is what all SSA kinds of a project share: the generator, its target, and internal/apply.
type Support struct {
	copies changes
	edited []*gosource.File
	notes  []string
}

// PlanSupport refuses a project that the scaffold would not work in. It writes nothing.
func PlanSupport(files afero.Fs) (*Support, error) {
	if err := project.CheckRuntime(files); err != nil {
		return nil, err
	}
	if _, err := files.Stat(makefile.Name); err != nil {
		return nil, fmt.Errorf("the project needs a Makefile: %w", err)
	}
	return planSupport(files, applyDir)
}

func planSupport(files afero.Fs, roots ...string) (s *Support, err error) {
	s = &Support{notes: upgradeNotes(files)}
	if s.edited, err = planMutatorMove(files); err != nil {
		return nil, err
	} else if s.edited != nil {
		roots = append(roots, project.MutateDir)
	}
	if !makefile.HasDiff(files) {
		roots = append(roots, diffDir)
	}
	s.copies, err = planCopies(files, roots...)
	return s, err
}

func (s *Support) writeCopies(files afero.Fs) error {
	err := s.copies.commit(files)
	for _, file := range s.edited {
		err = errors.Join(err, file.Save(files))
	}
	for _, note := range s.notes {
		slog.Warn("The new " + applyDir + " changes what a controller does. " + note)
	}
	return errors.Join(err, extendDockerfile(files, applyDir), markGenerated(files))
}

// Write adds or refreshes it, and generates the apply configurations of the kinds that are marked by now.
// It returns the kinds of their packages.
func (s *Support) Write(files afero.Fs) ([]project.Kind, error) {
	if err := errors.Join(s.writeCopies(files), makefile.Wire(files), addDiff(files)); err != nil {
		return nil, err
	}
	return generate(files)
}

// HasGenerator reports whether the project has had `edit --ssa`, or an SSA kind.
func HasGenerator(files afero.Fs) bool {
	exists, _ := afero.DirExists(files, generatorDir)
	return exists
}

// RefreshApply adds or refreshes the packages of apply alone.
func RefreshApply(files afero.Fs) error {
	s, err := planSupport(files)
	if err != nil {
		return err
	}
	isOther := func(path string) bool { return !strings.HasPrefix(path, applyDir+"/") }
	maps.DeleteFunc(s.copies.write, func(path string, _ []byte) bool { return isOther(path) })
	s.copies.remove = slices.DeleteFunc(s.copies.remove, isOther)
	return errors.Join(s.writeCopies(files), addDiff(files))
}
