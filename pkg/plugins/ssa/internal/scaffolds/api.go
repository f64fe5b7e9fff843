package scaffolds

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/existing"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// API turns what go/v4 scaffolds for `create api` into an SSA kind and reconciler.
type API struct {
	Config   config.Config
	Resource *resource.Resource
	Catalog  *kinds.Catalog
	Runtime  project.Runtime

	support    *existing.Support
	controller *controllerView
	existing   *project.Kind  // the kind, if it is the project's and is not scaffolded now
	declared   []project.Kind // all the project's kinds, if there is such a kind
	// These tell of all the kind's controllers, which read fields of its type.
	hasReconciler bool
	fields        []field
	overrides     *Overrides
	scale         *Scale
}

// Check refuses a project, or an API package, that Write would fail on.
func (a *API) Check(files afero.Fs) (err error) {
	var imported []string
	if a.Resource.HasAPI() && a.Resource.HasController() {
		imported = []string{existing.TestDir}
	}
	if a.support, err = existing.PlanSupport(files, a.Runtime, imported...); err != nil || !a.Resource.HasAPI() {
		return err
	}
	for _, path := range project.SourceFiles(files, filepath.Dir(a.typesFile())) {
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
		if err := errors.Join(a.extendTypes(files), a.fillSample(files), a.allowScaling(files)); err != nil {
			return err
		}
	}
	if a.existing != nil {
		if err := existing.Enable(files, a.Config, []project.Kind{*a.existing}, a.declared); err != nil {
			return err
		}
	}
	generated, err := a.support.Write(files)
	if err != nil {
		return err
	}
	if a.Resource.HasAPI() {
		a.explainNeighbours(generated)
	}
	if a.controller == nil {
		return nil
	}
	return errors.Join(a.writeController(files, generated), existing.ExtendDockerfiles(files, controllerDir), existing.ExtendAgentsGuide(files))
}

// explainNeighbours names the kinds that go/v4 opts out, without a word, when their package gets an SSA kind.
func (a *API) explainNeighbours(generated []project.Kind) {
	for _, kind := range generated {
		if kind.IsOptedOut && kind.GroupVersion() == kinds.OfResource(*a.Resource).GroupVersion() {
			slog.Info(fmt.Sprintf("%s is marked +%s=false; `edit --ssa --kinds %[1]s` gives it an apply configuration too",
				kind.Kind, gosource.GenerateMarker))
		}
	}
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
