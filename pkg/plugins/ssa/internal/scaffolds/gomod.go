package scaffolds

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/afero"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

const (
	controllerRuntime = "sigs.k8s.io/controller-runtime"
	// oldestRuntime is the first release with Status().Apply.
	oldestRuntime = "v0.23.0"
)

func checkRuntime(files afero.Fs) error {
	text, err := textfile.Read(files, "go.mod")
	if err != nil {
		return err
	}
	mod, err := modfile.Parse("go.mod", []byte(text), nil)
	if err != nil {
		return err
	}
	if version := required(mod, controllerRuntime); version != "" && semver.Compare(version, oldestRuntime) < 0 {
		return fmt.Errorf("go.mod: controller-runtime is %s, and Server-Side Apply needs %s or later; upgrade it with "+
			"`go get %s@v0.25.0 && go mod tidy`", version, oldestRuntime, controllerRuntime)
	}
	return nil
}

// requireClientGo pins client-go in API modules, for which `go mod tidy` would pick the newest release.
func requireClientGo(files afero.Fs, generated []string) error {
	const clientGo = "k8s.io/client-go"
	modules, err := project.ModuleDirs(files, generated)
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
