package scaffolds

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// API turns what go/v4 scaffolds for `create api` into an SSA kind and reconciler.
type API struct {
	Config   config.Config
	Resource *resource.Resource
	Catalog  *kinds.Catalog

	support    *Support
	controller *controllerView
	existing   *kinds.Declaration // the kind, if it is the project's and is not scaffolded now
	// These tell of all the kind's controllers, which read fields of its type.
	hasReconciler bool
	fields        fields
}

// Check refuses a project, or an API package, that Write would fail on.
func (a *API) Check(files afero.Fs) (err error) {
	if a.support, err = PlanSupport(files); err != nil || !a.Resource.HasAPI() {
		return err
	}
	for _, path := range a.packageFiles(files) {
		if path != a.typesFile() { // which is about to be replaced
			if _, err := gosource.Parse(files, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Write runs after go/v4 has written its files.
func (a *API) Write(files afero.Fs) error {
	if a.hasReconciler {
		if err := errors.Join(a.extendTypes(files), a.fillSample(files)); err != nil {
			return err
		}
	}
	if a.Resource.HasAPI() {
		if err := a.explainNeighbours(files); err != nil {
			return err
		}
	}
	if a.existing != nil {
		if err := Enable(files, a.Config, []kinds.Declaration{*a.existing}); err != nil {
			return err
		}
	}
	if err := a.support.Write(files); err != nil || a.controller == nil {
		return err
	}
	return errors.Join(a.writeController(files), extendAgentsGuide(files))
}

// explainNeighbours names the kinds that go/v4 opts out, without a word, when their package gets an SSA kind.
func (a *API) explainNeighbours(files afero.Fs) error {
	pkg, err := kinds.ReadPackage(files, a.packageFiles(files))
	if err != nil {
		return err
	}
	for _, kind := range pkg.Kinds {
		if kind.Markers.Value(gosource.GenerateMarker) == "false" {
			slog.Info(fmt.Sprintf("%s is marked +%s=false; `edit --ssa --kinds %[1]s` gives it an apply configuration too",
				kind.Kind.Kind, gosource.GenerateMarker))
		}
	}
	return nil
}

// packageFiles lists the Go files of the kind's package, less those that are generated again.
func (a *API) packageFiles(files afero.Fs) []string {
	paths, _ := afero.Glob(files, filepath.Join(filepath.Dir(a.typesFile()), "*.go"))
	return slices.DeleteFunc(paths, func(path string) bool { return strings.HasPrefix(filepath.Base(path), "zz_generated") })
}

// groupDir returns the folder that a multi-group project has for the group.
func (a *API) groupDir() string {
	if a.Config.IsMultiGroup() {
		return a.Resource.Group
	}
	return ""
}

func (a *API) typesFile() string { return a.typesFileAt(a.Resource.Version) }

func (a *API) typesFileAt(version string) string {
	return filepath.Join("api", a.groupDir(), version, strings.ToLower(a.Resource.Kind)+"_types.go")
}
