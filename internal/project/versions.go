package project

import (
	"fmt"

	"github.com/spf13/afero"
	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
)

const (
	// RuntimeModule is controller-runtime.
	RuntimeModule = "sigs.k8s.io/controller-runtime"
	// oldestRuntime is the first release with Status().Apply.
	oldestRuntime = "v0.23.0"
)

// CheckControllerRuntime refuses a controller-runtime that is too old for the package apply.
func CheckControllerRuntime(files afero.Fs) error {
	text, err := textfile.Read(files, "go.mod")
	if err != nil {
		return err
	}
	mod, err := modfile.Parse("go.mod", []byte(text), nil)
	if err != nil {
		return err
	}
	if version := Required(mod, RuntimeModule); version != "" && semver.Compare(version, oldestRuntime) < 0 {
		return fmt.Errorf("go.mod: controller-runtime is %s, and Server-Side Apply needs %s or later; upgrade it with "+
			"`go get %s@v0.25.0 && go mod tidy`", version, oldestRuntime, RuntimeModule)
	}
	return nil
}

// Required returns the version of a module that a go.mod builds with, or nothing.
func Required(mod *modfile.File, path string) (version string) {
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
