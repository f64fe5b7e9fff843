package scaffolds

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// fields says which fields the spec needs for the builders of its children.
type fields struct {
	Workload, Port, Config, Namespace bool
}

// AddFields notes what a controller of the kind reads from its spec, for the builders of what it owns.
// For a controller at another version, that is no more than the spec of that version has.
func (a *API) AddFields(files afero.Fs, version string, owned []kinds.Kind) {
	has := func(string) bool { return true }
	if version != a.Resource.Version {
		spec := a.specAt(files, version)
		has = func(name string) bool { return regexp.MustCompile(`json:"` + name + `[",]`).MatchString(spec) }
	}
	a.hasReconciler = true
	f := &a.fields
	for _, kind := range owned {
		f.Workload = f.Workload || (is(kind, "Deployment") || is(kind, "StatefulSet")) && has("image")
		f.Port = f.Port || is(kind, "Service") && has("port")
		f.Config = f.Config || is(kind, "ConfigMap") && has("config")
		f.Namespace = f.Namespace || kind.Namespaced && !a.Resource.API.Namespaced && has("namespace")
	}
}

// specAt returns the source of the kind's spec at a version, or nothing if it is not where go/v4 puts it.
func (a *API) specAt(files afero.Fs, version string) string {
	if file, err := gosource.Parse(files, a.typesFileAt(version)); err == nil {
		if spec := file.Struct(a.Resource.Kind + "Spec"); spec != nil {
			return file.Text(spec)
		}
	}
	return ""
}

// is reports whether kind is the stable built-in kind of that name.
func is(kind kinds.Kind, name string) bool {
	return kind.IsBuiltin() && kind.Version == "v1" && kind.Kind == name
}

// conditionsComment replaces go/v4's, which describes conditions that our reconciler does not write.
const conditionsComment = `// conditions has the type "Ready", which is True once the desired state is applied and the children are ready.
	// Otherwise its reason and message say what failed, or what is awaited. Other controllers may add types.
	// +listType=map
	// +listMapKey=type
	// +optional`

func (a *API) extendTypes(files afero.Fs) error {
	file, err := gosource.Parse(files, a.typesFile())
	if err != nil {
		return err
	}
	spec, status := file.Struct(a.Resource.Kind+"Spec"), file.Struct(a.Resource.Kind+"Status")
	if spec == nil || status == nil {
		return fmt.Errorf("%s: the spec and status that go/v4 scaffolds are not there", file.Path)
	}
	if a.fields != (fields{}) {
		text, err := render("spec.go.tmpl", a.fields)
		if err != nil {
			return err
		}
		file.Replace(spec.Fields.Opening+1, spec.Fields.Closing, text)
	}
	for _, field := range status.Fields.List {
		if len(field.Names) == 1 && field.Names[0].Name == "Conditions" && field.Doc != nil {
			file.Replace(field.Doc.Pos(), field.Doc.End(), conditionsComment)
		}
	}
	if !strings.Contains(file.Text(status), "ObservedGeneration") {
		file.Replace(status.Fields.Closing, status.Fields.Closing, `
	// observedGeneration is the generation of the spec that this status describes.
	// +optional
	ObservedGeneration int64 `+"`json:\"observedGeneration,omitempty\"`\n")
	}
	return file.Save(files)
}

func (a *API) fillSample(files afero.Fs) error {
	if a.fields == (fields{}) {
		return nil
	}
	spec, err := render("sample.yaml.tmpl", a.fields)
	if err != nil {
		return err
	}
	name := strings.TrimPrefix(a.Resource.Replacer().Replace("%[group]_%[version]_%[kind].yaml"), "_")
	return editIfPresent(files, filepath.Join("config", "samples", name), func(text string) string {
		return strings.Replace(text, "spec:\n  # TODO(user): Add fields here\n", spec, 1)
	})
}
