// Package existing edits the files that a project has already: its Makefile, main.go, Dockerfiles and API types.
package existing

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
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/copies"
)

// Support is what all SSA kinds of a project share: the generator, its target, and internal/apply.
type Support struct {
	copies copies.Changes
	edited []*gosource.File
	notes  []string
}

// TestDir is the package that a new kind's tests import.
const TestDir = project.ApplyDir + "/applytest"

// PlanSupport refuses a project that the scaffold would not work in. It writes nothing.
// It takes the folders of more packages that the project is about to import.
func PlanSupport(files afero.Fs, more ...string) (*Support, error) {
	if err := project.CheckRuntime(files); err != nil {
		return nil, err
	}
	if _, err := files.Stat(makefile.Name); err != nil {
		return nil, fmt.Errorf("the project needs a Makefile: %w", err)
	}
	if !makefile.HasDiff(files) {
		more = append(more, diffDir)
	}
	return planSupport(files, append(more, project.ApplyDir)...)
}

func planSupport(files afero.Fs, roots ...string) (s *Support, err error) {
	s = &Support{notes: upgradeNotes(files)}
	if s.edited, err = planMutatorMove(files); err != nil {
		return nil, err
	} else if s.edited != nil {
		roots = append(roots, project.MutateDir)
	}
	s.copies, err = copies.Plan(files, roots...)
	return s, err
}

func (s *Support) writeCopies(files afero.Fs) error {
	err := s.copies.Commit(files)
	for _, file := range s.edited {
		err = errors.Join(err, file.Save(files))
	}
	for _, note := range s.notes {
		slog.Warn("The new " + project.ApplyDir + " changes what a controller does. " + note)
	}
	return errors.Join(err, ExtendDockerfiles(files, project.ApplyDir), markGenerated(files))
}

// Write adds or refreshes it, and generates the apply configurations of the kinds that are marked by now.
// It returns the kinds of their packages.
func (s *Support) Write(files afero.Fs) ([]project.Kind, error) {
	if err := errors.Join(s.writeCopies(files), makefile.Wire(files), addDiff(files)); err != nil {
		return nil, err
	}
	return Generate(files)
}

// HasGenerator reports whether the project has had `edit --ssa`, or an SSA kind.
func HasGenerator(files afero.Fs) bool {
	exists, _ := afero.DirExists(files, copies.GeneratorDir)
	return exists
}

// RefreshApply adds or refreshes the packages of apply alone.
func RefreshApply(files afero.Fs) error {
	s, err := planSupport(files)
	if err != nil {
		return err
	}
	isOther := func(path string) bool { return !strings.HasPrefix(path, project.ApplyDir+"/") }
	maps.DeleteFunc(s.copies.Write, func(path string, _ []byte) bool { return isOther(path) })
	s.copies.Remove = slices.DeleteFunc(s.copies.Remove, isOther)
	return s.writeCopies(files)
}
