package scaffolds

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/afero"
	"sigs.k8s.io/kubebuilder/v4/pkg/config"
	"sigs.k8s.io/kubebuilder/v4/pkg/model/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// API turns what go/v4 scaffolds for `create api` into an SSA kind and reconciler.
type API struct {
	Config   config.Config
	Resource *resource.Resource
	// HasReconciler and AllOwned tell of all the kind's controllers, which read fields of its type.
	HasReconciler bool
	AllOwned      []kinds.Kind

	controller *controllerView
	existing   *kinds.Declaration // the kind, if it is the project's and is not scaffolded now
}

// Check refuses a project, or an API package, that Write would fail on.
func (a *API) Check(files afero.Fs) error {
	if err := CheckProject(files); err != nil || !a.Resource.HasAPI() {
		return err
	}
	neighbours, _ := afero.Glob(files, filepath.Join(filepath.Dir(a.typesFile()), "*.go"))
	for _, path := range neighbours {
		// The kind's own file is about to be replaced, and the deepcopy file to be generated again.
		if path != a.typesFile() && !strings.HasPrefix(filepath.Base(path), "zz_generated") {
			if _, err := gosource.Parse(files, path); err != nil {
				return err
			}
		}
	}
	return nil
}

// Write runs after go/v4 has written its files.
func (a *API) Write(files afero.Fs) error {
	if a.Resource.HasAPI() && a.HasReconciler {
		fields := newFields(a.AllOwned, a.Resource.API.Namespaced)
		if err := a.extendTypes(files, fields); err != nil {
			return err
		}
		if err := a.fillSample(files, fields); err != nil {
			return err
		}
	}
	if a.existing != nil {
		if err := Enable(files, a.Config, []kinds.Declaration{*a.existing}); err != nil {
			return err
		}
	}
	if err := AddSupport(files); err != nil {
		return err
	}
	if err := Generate(files); err != nil || a.controller == nil {
		return err
	}
	return a.writeController(files)
}

// groupDir returns the folder that a multi-group project has for the group.
func (a *API) groupDir() string {
	if a.Config.IsMultiGroup() {
		return a.Resource.Group
	}
	return ""
}

func (a *API) typesFile() string {
	return filepath.Join("api", a.groupDir(), a.Resource.Version, strings.ToLower(a.Resource.Kind)+"_types.go")
}

// fields says which fields the spec needs for the builders of its children.
type fields struct {
	Workload, Port, Config, Namespace bool
}

func newFields(owned []kinds.Kind, namespaced bool) (f fields) {
	for _, kind := range owned {
		f.Workload = f.Workload || is(kind, "Deployment") || is(kind, "StatefulSet")
		f.Port = f.Port || is(kind, "Service")
		f.Config = f.Config || is(kind, "ConfigMap")
		f.Namespace = f.Namespace || kind.Namespaced && !namespaced
	}
	return f
}

// is reports whether kind is the stable built-in kind of that name.
func is(kind kinds.Kind, name string) bool {
	return kind.IsBuiltin() && kind.Version == "v1" && kind.Kind == name
}

func (a *API) extendTypes(files afero.Fs, wanted fields) error {
	file, err := gosource.Parse(files, a.typesFile())
	if err != nil {
		return err
	}
	spec, status := file.Struct(a.Resource.Kind+"Spec"), file.Struct(a.Resource.Kind+"Status")
	if spec == nil || status == nil {
		return fmt.Errorf("%s: the spec and status that go/v4 scaffolds are not there", file.Path)
	}
	if wanted != (fields{}) {
		text, err := render("spec.go.tmpl", wanted)
		if err != nil {
			return err
		}
		file.Replace(spec.Fields.Opening+1, spec.Fields.Closing, text)
	}
	if !strings.Contains(file.Text(status), "ObservedGeneration") {
		file.Replace(status.Fields.Closing, status.Fields.Closing, `
	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `+"`json:\"observedGeneration,omitempty\"`\n")
	}
	return file.Save(files)
}

func (a *API) fillSample(files afero.Fs, wanted fields) error {
	name := strings.TrimPrefix(a.Resource.Replacer().Replace("%[group]_%[version]_%[kind].yaml"), "_")
	path := filepath.Join("config", "samples", name)
	if exists, err := afero.Exists(files, path); !exists || wanted == (fields{}) {
		return err
	}
	spec, err := render("sample.yaml.tmpl", wanted)
	if err != nil {
		return err
	}
	return textfile.Edit(files, path, func(text string) (string, error) {
		return strings.Replace(text, "spec:\n  # TODO(user): Add fields here\n", spec, 1), nil
	})
}
