// Package copies keeps the copies of pkg/apply and pkg/applygen up to date: those in a project, and an exported module.
package copies

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// GeneratorDir is where the generator is copied to.
const GeneratorDir = "hack/applygen"

// Plan brings the copies up to date, unless that would lose someone's work. Of the packages of apply,
// the project gets those that it imports, and those in the folders of roots, which it is about to import.
func Plan(files afero.Fs, roots ...string) (Changes, error) {
	plan := Changes{Write: map[string][]byte{}}
	if err := checkNotNewer(files, project.ApplyDir); err != nil {
		return plan, err
	}
	if err := checkNotOwnPackage(files); err != nil {
		return plan, err
	}
	module, err := project.ImportPath(files, ".")
	if err != nil {
		return plan, err
	}
	wanted, err := sourcesFor(module, project.ApplyDir, GeneratorDir)
	if err != nil {
		return plan, err
	}
	imported, err := importedPackages(files, module, wanted, roots)
	if err != nil {
		return plan, err
	}
	maps.DeleteFunc(wanted, func(file, _ string) bool { return path.Dir(file) != GeneratorDir && !imported.Has(path.Dir(file)) })

	paths := slices.AppendSeq(goFilesOfCopies(files), maps.Keys(wanted))
	slices.Sort(paths)
	for _, file := range slices.Compact(paths) {
		if err := plan.refresh(files, file, wanted[file]); err != nil {
			return plan, err
		}
	}
	plan.writeIfChanged(files, path.Join(project.ApplyDir, versionFile), Release()+"\n")
	plan.writeIfChanged(files, path.Join(project.ApplyDir, licenceFile), source(licenceFile))
	return plan, nil
}

// checkNotOwnPackage fails if the folder of apply holds a package that the user wrote. The copy would be mixed into it,
// and its importers would be taken for those of the runtime.
func checkNotOwnPackage(files afero.Fs) error {
	present, _ := afero.Glob(files, project.ApplyDir+"/*.go") // It fails only on a bad pattern.
	hasCopiedFile := slices.ContainsFunc(present, func(file string) bool {
		text, _ := textfile.Read(files, file) // The plan names a file that cannot be read.
		return stamp.MatchString(text)
	})
	if len(present) == 0 || hasCopiedFile {
		return nil
	}
	return fmt.Errorf("%s is a package of yours, and kubebuilder-ssa reserves that folder; move the package, and run the command again", project.ApplyDir)
}

func goFilesOfCopies(files afero.Fs) (paths []string) {
	for _, dir := range []string{project.ApplyDir, project.ApplyDir + "/*", project.ApplyDir + "/*/*", GeneratorDir} {
		present, _ := afero.Glob(files, dir+"/*.go") // It fails only on a bad pattern.
		paths = append(paths, present...)
	}
	return paths
}

// refresh takes an empty body for a file that is not wanted.
func (c *Changes) refresh(files afero.Fs, file, body string) error {
	text, err := textfile.Read(files, file)
	isAbsent := errors.Is(err, fs.ErrNotExist)
	if err != nil && !isAbsent {
		return err
	}
	if path.Ext(file) == ".sum" { // This format has no comments, so the file follows gen.mod.
		if _, modChanges := c.Write[GeneratorDir+"/gen.mod"]; isAbsent || modChanges {
			c.Write[file] = []byte(body)
		}
		return nil
	}
	match := stamp.FindStringSubmatch(text)
	switch {
	case match == nil && body == "": // It is a file of the user's.
		return nil
	case match == nil && !isAbsent:
		return fmt.Errorf("%s is in the way of a file of kubebuilder-ssa; move or rename it", file)
	case match != nil && match[1] == checksum(body) && (isEdited(text) || strings.HasPrefix(text, stampStart)):
		return nil
	case match != nil && isEdited(text):
		return fmt.Errorf("%s was edited, and this release has another version of it; "+
			"move your changes to a file of your own, delete this one, and run the command again", file)
	case body == "":
		c.Remove = append(c.Remove, file)
	default:
		c.Write[file] = []byte(fmt.Sprintf(stampFormat, checksum(body)) + body)
	}
	return nil
}

// isEdited is also true for a file that has no stamp.
func isEdited(text string) bool {
	match := stamp.FindStringSubmatch(text)
	return match == nil || match[1] != checksum(text[len(match[0]):])
}

// PlanRemoval takes the copies out of a project that imports the runtime, unless that would lose someone's work.
func PlanRemoval(files afero.Fs) (plan Changes, err error) {
	if err := checkNotNewer(files, project.ApplyDir); err != nil {
		return plan, err
	}
	if err := checkNotOwnPackage(files); err != nil {
		return plan, err
	}
	stamped := goFilesOfCopies(files)
	if stamped == nil {
		return plan, nil
	}
	modFiles, _ := afero.Glob(files, GeneratorDir+"/gen.mod") // It fails only on a bad pattern.
	for _, file := range append(stamped, modFiles...) {
		text, err := textfile.Read(files, file)
		if err != nil {
			return plan, err
		}
		if isEdited(text) {
			return plan, fmt.Errorf("%s has code of yours, which the module lacks; move that to a package of your own, "+
				"delete the file, and run the command again", file)
		}
		plan.Remove = append(plan.Remove, file)
	}
	for _, file := range []string{GeneratorDir + "/gen.sum", path.Join(project.ApplyDir, versionFile), path.Join(project.ApplyDir, licenceFile)} {
		if exists, _ := afero.Exists(files, file); exists {
			plan.Remove = append(plan.Remove, file)
		}
	}
	return plan, nil
}
