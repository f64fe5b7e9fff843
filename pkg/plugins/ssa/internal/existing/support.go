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

// Support is what all SSA kinds of a project share: the generator, its target, and the package apply.
type Support struct {
	runtime project.Runtime
	// oldPackage and newPackage are the import paths of apply, before and after.
	oldPackage, newPackage string

	copies copies.Changes
	edited []*gosource.File
	notes  []string
}

// TestDir is the package that a new kind's tests import.
const TestDir = project.ApplyDir + "/applytest"

// PlanSupport refuses a project that the scaffold would not work in. It writes nothing.
// It takes the folders of more packages that the project is about to import.
func PlanSupport(files afero.Fs, runtime project.Runtime, more ...string) (*Support, error) {
	if err := checkProject(files); err != nil {
		return nil, err
	}
	if !makefile.HasDiff(files) {
		more = append(more, diffDir)
	}
	return planSupport(files, runtime, append(more, project.ApplyDir)...)
}

func checkProject(files afero.Fs) error {
	if err := project.CheckControllerRuntime(files); err != nil {
		return err
	}
	if _, err := files.Stat(makefile.Name); err != nil {
		return fmt.Errorf("the project needs a Makefile: %w", err)
	}
	return nil
}

func planSupport(files afero.Fs, runtime project.Runtime, roots ...string) (*Support, error) {
	module, err := project.ImportPath(files, ".")
	if err != nil {
		return nil, err
	}
	s := &Support{runtime: runtime, newPackage: runtime.ApplyPackage(module), notes: upgradeNotes(files)}
	if s.oldPackage, err = project.ApplyPackage(files); err != nil {
		return nil, err
	}
	if s.edited, err = planMutatorMove(files); err != nil {
		return nil, err
	}
	if s.edited != nil {
		roots = append(roots, project.MutateDir)
	}
	if runtime.IsCopy() {
		s.copies, err = copies.Plan(files, roots...)
	} else {
		s.copies, err = copies.PlanRemoval(files)
	}
	return s, err
}

// writeRuntime leaves go.mod to the caller.
func (s *Support) writeRuntime(files afero.Fs) error {
	isFirstCopy := s.runtime.IsCopy() && !hasFiles(files, project.ApplyDir)
	err := s.copies.Commit(files)
	for _, file := range s.edited {
		err = errors.Join(err, file.Save(files))
	}
	for _, note := range s.notes {
		slog.Warn("The new package apply changes what a controller does. " + note)
	}
	if isFirstCopy {
		slog.Info(fmt.Sprintf("The copies in %s and %s keep their own licence, Apache-2.0. If you check licence headers, exclude those folders",
			project.ApplyDir, copies.GeneratorDir))
	}
	err = errors.Join(err, moveImports(files, s.oldPackage, s.newPackage))
	if !s.runtime.IsCopy() {
		return errors.Join(err, forgetCopies(files))
	}
	return errors.Join(err, ExtendDockerfiles(files, project.ApplyDir), markGenerated(files), makefile.LeaveOutOfCoverage(files, project.ApplyDir))
}

// Write adds or refreshes it, and generates the apply configurations of the kinds that are marked by now.
// It returns the kinds of their packages.
func (s *Support) Write(files afero.Fs) ([]project.Kind, error) {
	if err := errors.Join(s.writeRuntime(files), makefile.Wire(files), addDiff(files, s.newPackage)); err != nil {
		return nil, err
	}
	generated, err := Generate(files)
	if err != nil {
		return nil, err
	}
	return generated, s.require(files)
}

// require comes last, since the go command loads no package between a new requirement and `go mod tidy`.
func (s *Support) require(files afero.Fs) error {
	return errors.Join(makefile.SetGenerator(files, s.runtime.String()), project.SetRuntime(files, s.runtime))
}

// HasGenerator reports whether the project has had `edit --ssa`, or an SSA kind.
func HasGenerator(files afero.Fs) bool { return makefile.HasGenerator(files) }

func hasFiles(files afero.Fs, dir string) bool {
	present, _ := afero.Glob(files, dir+"/*") // It fails only on a bad pattern.
	return present != nil
}

// RefreshApply adds or refreshes the packages of apply, and adds no generator. roots are those that the project is about to import.
func RefreshApply(files afero.Fs, runtime project.Runtime, roots ...string) error {
	if HasGenerator(files) { // `edit --ssa` has promised the package, whether or not it is imported yet.
		roots = append(roots, project.ApplyDir)
	}
	s, err := planSupport(files, runtime, roots...)
	if err != nil {
		return err
	}
	// A generator that is there stays as it is, unless it has to follow the project to another place.
	if s.oldPackage == s.newPackage || !HasGenerator(files) {
		isOther := func(path string) bool { return !strings.HasPrefix(path, project.ApplyDir+"/") }
		maps.DeleteFunc(s.copies.Write, func(path string, _ []byte) bool { return isOther(path) })
		s.copies.Remove = slices.DeleteFunc(s.copies.Remove, isOther)
	}
	return errors.Join(s.writeRuntime(files), s.require(files))
}

// AddDiffAlone gives a project `make diff`, and only the packages that it needs.
func AddDiffAlone(files afero.Fs, runtime project.Runtime) error {
	if err := checkProject(files); err != nil {
		return err
	}
	if err := RefreshApply(files, runtime, diffDir); err != nil {
		return err
	}
	applyPackage, err := project.ApplyPackage(files)
	if err != nil {
		return err
	}
	return addDiff(files, applyPackage)
}
