package scaffolds

import (
	"errors"
	"fmt"
	"go/ast"
	"go/token"
	"maps"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/textfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/existing"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
)

// GoName returns the name of the field in Go.
func (f field) GoName() string { return strings.ToUpper(f.Name[:1]) + f.Name[1:] }

// AddFields notes what a controller of the kind reads from its spec, for the builders of what it owns, and of its manifests.
// For a controller at another version, that is no more than the spec of that version has.
func (a *API) AddFields(files afero.Fs, version string, owned []kinds.Child, hasManifests bool) {
	a.hasReconciler = true
	spec := readSpec(files, a.typesFileAt(version), a.Resource.Kind)
	read := fieldsRead(files, filepath.Join(controllerDir, a.groupDir()))
	var wanted []field
	if !a.Resource.API.Namespaced && (hasManifests || slices.ContainsFunc(owned, func(child kinds.Child) bool { return child.Namespaced })) {
		wanted = append(wanted, namespaceField)
	}
	for _, child := range owned {
		if i := builderIndex(child, owned); i < len(builders) {
			wanted = append(wanted, builders[i].fields...)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(spec)) {
		f := parameterField(name, spec[name].Type == imageField.Type)
		if hasManifests && name != "" && name != namespaceField.Name && read.Has(f.GoName()) && f.Type == spec[name].Type {
			wanted = append(wanted, f)
		}
	}
	for _, f := range wanted {
		declared, exists := spec[f.Name]
		if version != a.Resource.Version {
			f.IsRequired = f.IsRequired && declared.IsRequired
		}
		if (exists || version == a.Resource.Version) && !slices.ContainsFunc(a.fields, func(other field) bool { return other.Name == f.Name }) {
			a.fields = append(a.fields, f)
		}
	}
}

// fieldsRead returns the names that a package selects from any Spec.
func fieldsRead(files afero.Fs, dir string) sets.Set[string] {
	names := sets.New[string]()
	pkg, _ := gosource.ParsePackage(files, project.SourceFiles(files, dir)) // A file that does not parse is the compiler's to name.
	for _, file := range pkg {
		for node := range ast.Preorder(file.File) {
			if selector, ok := node.(*ast.SelectorExpr); ok && strings.HasSuffix(file.Text(selector.X), ".Spec") {
				names.Insert(selector.Sel.Name)
			}
		}
	}
	return names
}

// readSpec returns the fields of a kind's spec by their names in JSON, or nil if the file has no such struct.
// A field has no Type unless it has the name in Go that a scaffold would give it.
func readSpec(files afero.Fs, typesFile, kind string) map[string]field {
	file, err := gosource.Parse(files, typesFile)
	if err != nil || file.Struct(kind+"Spec") == nil {
		return nil
	}
	spec := map[string]field{}
	for _, declared := range file.Struct(kind + "Spec").Fields.List {
		if declared.Tag == nil || len(declared.Names) != 1 {
			continue
		}
		name, options, _ := strings.Cut(reflect.StructTag(strings.Trim(declared.Tag.Value, "`")).Get("json"), ",")
		goName := declared.Names[0].Name
		spec[strings.ToLower(goName[:1])+goName[1:]] = field{}
		if f := (field{Name: name, Type: file.Text(declared.Type), IsRequired: options == ""}); name != "" && f.GoName() == goName {
			spec[name] = f
		} else {
			spec[name] = field{}
		}
	}
	return spec
}

// addFields puts fields into a spec, between two positions.
func addFields(file *gosource.File, from, to token.Pos, fields []field) error {
	text, err := render("spec.go.tmpl", fields)
	file.Replace(from, to, text)
	imported := map[string]string{}
	for _, f := range fields {
		if f.importPath != "" && file.ImportedAs(f.importPath) == "" {
			imported[f.importPath] = path.Base(f.importPath)
		}
	}
	return errors.Join(err, file.EditImports(imported))
}

// conditionsComment replaces go/v4's, which describes conditions that our reconciler does not write.
const conditionsComment = `// conditions has "Ready", which says whether the children work, and "UpToDate", whether they have the desired state.
	// Otherwise its reason and message say what failed, or what is awaited. "Reconciling" and "Stalled" are for tools such as Flux.
	// Other controllers may add types.
	// +listType=map
	// +listMapKey=type
	// +optional`

const statusComment = `// status is what the operator has observed. With the default, Flux and Helm wait for its first reconcile.
	// +kubebuilder:default={"observedGeneration":-1}
	// +optional`

const runtimePackage = "k8s.io/apimachinery/pkg/runtime"

// printColumns are what kubectl get shows.
const printColumns = `
// +kubebuilder:printcolumn:name=Ready,type=string,JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name=Reason,type=string,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name=Up-To-Date,type=string,JSONPath=".status.conditions[?(@.type=='UpToDate')].status"
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name=Message,type=string,priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"`

func (a *API) extendTypes(files afero.Fs) error {
	file, err := gosource.Parse(files, a.typesFile())
	if err != nil {
		return err
	}
	spec, status := file.Struct(a.Resource.Kind+"Spec"), file.Struct(a.Resource.Kind+"Status")
	if spec == nil || status == nil {
		return fmt.Errorf("%s: the spec and status that go/v4 scaffolds are not there", file.Path)
	}
	chartRules, err := a.fillSpec(file, spec)
	if err != nil {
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
	if a.scale != nil {
		file.Insert(status.Fields.Closing, scaleFields)
	}
	for _, declared := range file.Struct(a.Resource.Kind).Fields.List {
		if len(declared.Names) == 1 && declared.Names[0].Name == "Status" && declared.Doc != nil {
			file.Replace(declared.Doc.Pos(), declared.Doc.End(), statusComment)
		}
	}
	if !strings.Contains(file.Text(status), "ApplyRecords") {
		file.Insert(status.Fields.Closing, "\n"+existing.RecordField)
		if file.ImportedAs(runtimePackage) == "" {
			err = file.EditImports(map[string]string{runtimePackage: "runtime"})
		}
	}
	if err != nil {
		return err
	}
	for declared, markers := range file.Types() {
		if root := markers.Find(gosource.RootMarker); declared.Name.Name == a.Resource.Kind && root != nil {
			file.Insert(root.End(), a.scale.marker()+printColumns+chartRules)
		}
	}
	return gosource.Package{file}.Save(files)
}

// fillSpec returns the markers that a chart needs on the kind.
func (a *API) fillSpec(file *gosource.File, spec *ast.StructType) (chartRules string, err error) {
	fields, types, err := a.overridesSource()
	switch {
	case err != nil:
		return "", err
	case a.hasChart():
		chartRules, err = a.controller.Manifests.addChartFields(file, spec, a.fields)
	case a.fields != nil:
		err = addFields(file, spec.Fields.Opening+1, spec.Fields.Closing, a.fields)
	}
	if a.overrides != nil {
		file.Insert(spec.Fields.Closing, fields)
		file.Insert(spec.End(), types)
	}
	return chartRules, err
}

func (a *API) hasChart() bool { return a.controller != nil && a.controller.Manifests.ChartName() != "" }

func (a *API) sampleFile() string {
	return filepath.Join("config", "samples", strings.TrimPrefix(a.Resource.Replacer().Replace("%[group]_%[version]_%[kind].yaml"), "_"))
}

func (a *API) fillSample(files afero.Fs) error {
	if a.hasChart() {
		return a.writeChartSamples(files)
	} else if a.fields == nil && (a.controller == nil || a.controller.Manifests == nil) {
		return nil
	}
	spec, err := render("sample.yaml.tmpl", a.fields)
	if err != nil {
		return err
	}
	return textfile.EditIfPresent(files, a.sampleFile(), func(text string) string {
		return strings.Replace(text, "spec:\n  # TODO(user): Add fields here\n", spec, 1)
	})
}
