package existing

import (
	"errors"
	"path/filepath"

	"github.com/spf13/afero"
	"golang.org/x/mod/modfile"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// requireClientGo pins client-go in API modules, for which `go mod tidy` would pick the newest release.
func requireClientGo(files afero.Fs, generated []string) error {
	const clientGo = "k8s.io/client-go"
	modules, err := project.ModuleDirs(files, generated)
	for _, dir := range modules {
		path := filepath.Join(dir, "go.mod")
		err = errors.Join(err, textfile.Edit(files, path, func(text string) (string, error) {
			mod, err := modfile.Parse(path, []byte(text), nil)
			if err != nil || project.Required(mod, clientGo) != "" || project.Required(mod, "k8s.io/apimachinery") == "" {
				return text, err
			}
			mod.AddNewRequire(clientGo, project.Required(mod, "k8s.io/apimachinery"), false)
			formatted, err := mod.Format()
			return string(formatted), err
		}))
	}
	return err
}
