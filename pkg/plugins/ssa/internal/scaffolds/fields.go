package scaffolds

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// GoName returns the name of the field in Go.
func (f field) GoName() string { return strings.ToUpper(f.Name[:1]) + f.Name[1:] }

// AddFields notes what a controller of the kind reads from its spec, for the builders of what it owns.
// For a controller at another version, that is no more than the spec of that version has.
func (a *API) AddFields(files afero.Fs, version string, owned []kinds.Kind) {
	has := func(string) bool { return true }
	if version != a.Resource.Version {
		spec := a.specAt(files, version)
		has = func(name string) bool { return regexp.MustCompile(`json:"` + name + `[",]`).MatchString(spec) }
	}
	a.hasReconciler = true
	var wanted []field
	if !a.Resource.API.Namespaced && slices.ContainsFunc(owned, func(kind kinds.Kind) bool { return kind.Namespaced }) {
		wanted = append(wanted, namespaceField)
	}
	for _, kind := range owned {
		if i := builderIndex(kind, owned); i < len(builders) {
			wanted = append(wanted, builders[i].fields...)
		}
	}
	for _, f := range wanted {
		if has(f.Name) && !slices.ContainsFunc(a.fields, func(other field) bool { return other.Name == f.Name }) {
			a.fields = append(a.fields, f)
		}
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
	if a.fields != nil {
		text, err := render("spec.go.tmpl", a.fields)
		if err != nil {
			return err
		}
		file.Replace(spec.Fields.Opening+1, spec.Fields.Closing, text)
	}
	imported := map[string]string{}
	for _, f := range a.fields {
		if f.importPath != "" {
			imported[f.importPath] = path.Base(f.importPath)
		}
	}
	if err := file.EditImports(imported); err != nil {
		return err
	}
	for _, declared := range status.Fields.List {
		if len(declared.Names) == 1 && declared.Names[0].Name == "Conditions" && declared.Doc != nil {
			file.Replace(declared.Doc.Pos(), declared.Doc.End(), conditionsComment)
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
	if a.fields == nil {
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
