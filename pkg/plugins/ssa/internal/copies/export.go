package copies

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"golang.org/x/mod/modfile"
	modulepath "golang.org/x/mod/module"
	"golang.org/x/mod/semver"

	kubebuilderssa "github.com/kubebuilderssa/kubebuilder-ssa"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

// The folders of an exported module.
const (
	ExportedApplyDir     = "apply"
	ExportedGeneratorDir = "applygen"
)

// manifestFile lists the files of an export, so that the next one knows which it may replace or remove.
const manifestFile = "EXPORTED"

//go:embed module_readme.md.tmpl
var moduleReadme string

// PlanExport makes a module of the runtime. The root of files is a folder that is empty, or holds an earlier export.
func PlanExport(files afero.Fs, module string) (Changes, error) {
	plan := Changes{Write: map[string][]byte{}}
	present, err := earlierExport(files)
	if err != nil {
		return plan, err
	}
	if err := checkNotNewer(files, ExportedApplyDir); err != nil {
		return plan, err
	}
	wanted, err := exportedFiles(module)
	if err != nil {
		return plan, err
	}
	for file, text := range wanted {
		plan.writeIfChanged(files, file, text)
	}
	plan.Remove = slices.DeleteFunc(present, func(file string) bool { return wanted[file] != "" })
	return plan, nil
}

// TagFor suggests the release as a module's version, under the major version that its path asks for.
func TagFor(module string) string {
	_, suffix, _ := modulepath.SplitPathVersion(module)
	major := cmp.Or(modulepath.PathMajorPrefix(suffix), semver.Major(Release()))
	return major + strings.TrimPrefix(Release(), semver.Major(Release()))
}

// earlierExport returns the files in the folder, but for those of git and its hosts. It fails if there is one that no export has written.
func earlierExport(files afero.Fs) (present []string, err error) {
	manifest, err := textfile.Read(files, manifestFile)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listed := strings.Split(manifest, "\n")
	err = afero.Walk(files, ".", func(file string, info fs.FileInfo, err error) error {
		switch isOfGit := strings.HasPrefix(file, ".git"); {
		case err != nil:
			return err
		case isOfGit && info.IsDir():
			return fs.SkipDir
		case isOfGit || info.IsDir():
			return nil
		case !slices.Contains(listed, file):
			return fmt.Errorf("the folder holds %s, which is not of an earlier export; choose an empty folder, or move that file", file)
		}
		present = append(present, file)
		return nil
	})
	return present, err
}

func exportedFiles(module string) (map[string]string, error) {
	wanted, err := sourcesFor(module, ExportedApplyDir, ExportedGeneratorDir)
	if err != nil {
		return nil, err
	}
	for file, body := range wanted {
		if path.Ext(file) != ".sum" {
			wanted[file] = stampStart + "\n" + body
		}
	}
	// The manual links to the files of its example, in testdata.
	for _, pattern := range []string{licenceFile, "CHANGELOG.md", "docs/*.md", "testdata/cache/*/*/*"} {
		documents, _ := fs.Glob(kubebuilderssa.Sources, pattern) // The patterns are valid.
		for _, file := range documents {
			wanted[file] = source(file)
		}
	}
	wanted["README.md"] = fmt.Sprintf(moduleReadme, module, Release(), TagFor(module))
	wanted["go.mod"] = strings.Replace(source("pkg/apply/module.mod"), "module runtime", "module "+modfile.AutoQuote(module), 1)
	wanted["go.sum"] = source("pkg/apply/module.sum")
	wanted[path.Join(ExportedApplyDir, versionFile)] = Release() + "\n"
	wanted[manifestFile] = ""
	wanted[manifestFile] = strings.Join(slices.Sorted(maps.Keys(wanted)), "\n") + "\n"
	return wanted, nil
}
