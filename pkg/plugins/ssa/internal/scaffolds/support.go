package scaffolds

import (
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/spf13/afero"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/makefile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/applygen"
)

const (
	controllerRuntime = "sigs.k8s.io/controller-runtime"
	// oldestRuntime is the first release with Status().Apply.
	oldestRuntime = "v0.23.0"
)

// CheckProject refuses a project that the scaffold would not work in.
func CheckProject(files afero.Fs) error {
	text, err := textfile.Read(files, "go.mod")
	if err != nil {
		return err
	}
	mod, err := modfile.Parse("go.mod", []byte(text), nil)
	if err != nil {
		return err
	}
	version := required(mod, controllerRuntime)
	if version != "" && semver.Compare(version, oldestRuntime) < 0 {
		return fmt.Errorf("go.mod: controller-runtime is %s, and Server-Side Apply needs %s or later; upgrade it with "+
			"`go get %s@v0.25.0 && go mod tidy`", version, oldestRuntime, controllerRuntime)
	}
	if _, err := files.Stat(makefile.Name); err != nil {
		return fmt.Errorf("the project needs a Makefile: %w", err)
	}
	_, err = planCopies(files)
	return err
}

// AddSupport adds what all SSA kinds of a project share: the generator, its target, and internal/apply.
func AddSupport(files afero.Fs) error {
	copies, err := planCopies(files)
	if err != nil {
		return err
	}
	return errors.Join(copies.commit(files), makefile.Wire(files), extendDockerfile(files))
}

// copiesControllers matches the line of older Dockerfiles, which name each folder that they copy.
var copiesControllers = regexp.MustCompile(`(?m)^COPY\s+(?:\./)?(?:internal/)?controllers?/?\s.*\n`)

func extendDockerfile(files afero.Fs) error {
	copiesApply := regexp.MustCompile(`(?m)^COPY\s+(?:\./)?(?:\.|internal|internal/apply)/?\s`)
	err := textfile.Edit(files, "Dockerfile", func(text string) (string, error) {
		if at := copiesControllers.FindStringIndex(text); at != nil && !copiesApply.MatchString(text) {
			text = text[:at[1]] + "COPY internal/apply/ internal/apply/\n" + text[at[1]:]
		}
		return text, nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Generate does what `make applyconfigurations` does. A reconciler that imports apply
// configurations before they exist would break `go mod tidy`, which runs before make.
func Generate(files afero.Fs) error {
	slog.Info("Generating apply configurations")
	header, err := makefile.Header(files)
	if err != nil {
		return err
	}
	generated, err := applygen.Generate(".", afero.NewIOFS(files), header)
	if err != nil {
		return err
	}
	for _, note := range generated.Notes {
		slog.Warn(note)
	}
	plan := changes{write: generated.Write, remove: generated.Remove}
	if err := takeOverFromControllerGen(files, &plan); err != nil {
		return err
	}
	if err := plan.commit(files); err != nil {
		return err
	}
	return requireClientGo(files, slices.Collect(maps.Keys(plan.write)))
}

// requireClientGo pins client-go in API modules, for which `go mod tidy` would pick the newest release.
func requireClientGo(files afero.Fs, generated []string) error {
	const clientGo = "k8s.io/client-go"
	modules, err := gosource.ModuleDirs(files, generated)
	for _, dir := range modules {
		path := filepath.Join(dir, "go.mod")
		err = errors.Join(err, textfile.Edit(files, path, func(text string) (string, error) {
			mod, err := modfile.Parse(path, []byte(text), nil)
			if err != nil || required(mod, clientGo) != "" || required(mod, "k8s.io/apimachinery") == "" {
				return text, err
			}
			mod.AddNewRequire(clientGo, required(mod, "k8s.io/apimachinery"), false)
			formatted, err := mod.Format()
			return string(formatted), err
		}))
	}
	return err
}

// required returns the version of a module that a go.mod builds with, or nothing.
func required(mod *modfile.File, path string) (version string) {
	for _, requirement := range mod.Require {
		if requirement.Mod.Path == path {
			version = requirement.Mod.Version
		}
	}
	for _, replacement := range mod.Replace {
		if version != "" && replacement.Old.Path == path && replacement.New.Path == path {
			version = replacement.New.Version
		}
	}
	return version
}

// changes are to files that no one edits by hand.
type changes struct {
	write  map[string][]byte
	remove []string
}

func (c changes) commit(files afero.Fs) error {
	for _, path := range c.remove {
		if err := files.Remove(path); err != nil {
			return err
		}
	}
	for _, path := range slices.Sorted(maps.Keys(c.write)) {
		if err := files.MkdirAll(filepath.Dir(path), machinery.DefaultDirectoryPermission); err != nil {
			return err
		}
		if err := afero.WriteFile(files, path, c.write[path], machinery.DefaultFilePermission); err != nil {
			return err
		}
	}
	return nil
}
