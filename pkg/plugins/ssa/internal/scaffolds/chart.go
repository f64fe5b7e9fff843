package scaffolds

import (
	"errors"
	"fmt"
	"go/ast"
	"log/slog"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/afero"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kubebuilder/v4/pkg/machinery"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/atomicfile"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/edit/gosource"
	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/golden"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/chart"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/emit"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/kinds"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// ChartOptions say which of a chart's values become the spec of a kind.
type ChartOptions struct {
	Dir            string
	Values, Expose []string
}

// ReadChart learns a chart, before anything is written.
func (a *API) ReadChart(files afero.Fs, options ChartOptions) (*Manifests, error) {
	builtins, err := a.Catalog.Builtins()
	if err != nil {
		return nil, err
	}
	apis := sets.New(kinds.AggregatorAPIs...)
	for _, kind := range builtins {
		if _, err := a.Catalog.OfManifest(kind.GroupVersionKind); err == nil && !strings.Contains(kind.Version, "a") { // Beta and alpha are off by default.
			apis.Insert(kind.GroupVersion().String(), kind.String())
		}
	}
	taken := sets.New[string]()
	if !a.Resource.API.Namespaced {
		taken.Insert(namespaceField.Name)
	}
	others := slices.DeleteFunc(project.SourceFiles(files, filepath.Dir(a.typesFile())), func(path string) bool { return path == a.typesFile() })
	pkg, _ := gosource.ParsePackage(files, others) // Check has parsed them.
	declared := pkg.Names()
	for _, suffix := range overrideTypes {
		declared.Insert(a.Resource.Kind + suffix)
	}
	m := &Manifests{catalog: a.Catalog}
	m.chart, err = chart.Learn(chart.Options{
		Dir: options.Dir, Files: options.Values, Expose: options.Expose, APIs: sets.List(apis), Scope: m.scope,
		CheckKind: func(gvk schema.GroupVersionKind) error {
			_, err := a.Catalog.OfManifest(gvk)
			return err
		},
		CheckCode: func(set *manifests.Set) (err error) {
			m.Set = set
			if err := m.findKinds(); err != nil {
				return err
			}
			if m.spec, err = m.library.NewSpec(set, a.Resource.Kind, taken, declared); err != nil {
				return err
			}
			return m.tryCode()
		},
		Accepts: func(key *manifests.Key, value manifests.Value) bool { return m.spec.Accepts(key, value) },
	})
	if err != nil {
		return nil, err
	}
	if names := m.spec.KeysCheckedInGo(m.Set); names != nil {
		m.Notes = append(m.Notes, "The CRD cannot look into these, so the reconciler refuses what the builders do not cover, such as a template: "+
			commentText(strings.Join(names, ", ")))
	}
	if names := m.spec.UncheckedLimits(m.Set); names != nil {
		m.Notes = append(m.Notes, "The CRD cannot limit the values or the length of "+commentText(strings.Join(names, ", ")))
	}
	_, unchecked := m.spec.RefusalMarkers(m.Refusals)
	for _, message := range unchecked {
		m.Notes = append(m.Notes, fmt.Sprintf("The CRD lacks a check that the chart has: %q", message))
	}
	return m, nil
}

// ChartName returns nothing for --from. Its receiver may be nil.
func (m *Manifests) ChartName() string {
	if m == nil || m.chart == nil {
		return ""
	}
	return m.chart.ChartName
}

// addChartFields fills a spec, and returns the kind's markers: the chart's checks, and the limit for a parent's name.
func (m *Manifests) addChartFields(file *gosource.File, spec *ast.StructType, others []field) (markers string, err error) {
	names, imported := newImports(""), map[string]string{}
	fields, types := m.spec.Declarations(func(path string) string {
		imported[path] = names.nameOf(path)
		return imported[path]
	})
	text, err := render("spec.go.tmpl", others)
	file.Replace(spec.Fields.Opening+1, spec.Fields.Closing, text+fields)
	file.Insert(spec.End(), types)
	maps.DeleteFunc(imported, func(path, _ string) bool { return file.ImportedAs(path) != "" })
	rule := fmt.Sprintf("size(self.metadata.name) <= %d", m.chart.MaxName)
	if m.chart.MaxNameWithChart > m.chart.MaxName && validation.IsDNS1123Subdomain(m.chart.ChartName) == nil {
		rule += fmt.Sprintf(" || size(self.metadata.name) <= %d && self.metadata.name.contains('%s')", m.chart.MaxNameWithChart, m.chart.ChartName)
	}
	markers = "\n// " + emit.RuleMarker(rule, fmt.Sprintf("the name must have at most %d characters, since the children's names start with it", m.chart.MaxName))
	checks, _ := m.spec.RefusalMarkers(m.Refusals)
	for _, marker := range checks {
		markers += "\n// " + marker
	}
	return markers, errors.Join(err, file.EditImports(imported))
}

// writeChartSamples writes a sample for each values file, and what Helm renders for it as the tests' golden file.
func (a *API) writeChartSamples(files afero.Fs) error {
	result := a.controller.Manifests.chart
	for i, sample := range result.Samples {
		path := a.sampleFile()
		if i > 0 {
			path = strings.TrimSuffix(path, ".yaml") + "_" + result.Names[i] + ".yaml"
		}
		slog.Info(path)
		if err := a.writeChartSample(files, sample, result.Names[i], path); err != nil {
			return err
		}
	}
	return nil
}

func (a *API) writeChartSample(files afero.Fs, sample chart.Sample, name, path string) error {
	kind, spec := kinds.OfResource(*a.Resource), a.controller.Manifests.spec.Sample(sample.Values, name+"-values")
	if !kind.Namespaced {
		spec[namespaceField.Name] = "default"
	}
	text, err := yaml.Marshal(manifests.Map{"apiVersion": kind.GroupVersion().String(), "kind": kind.Kind, "metadata": manifests.Map{"name": name}, "spec": spec})
	if err != nil {
		return err
	}
	if err := atomicfile.Write(files, path, text, machinery.DefaultFilePermission); err != nil || sample.Objects == nil {
		return err
	}
	rendered, err := golden.Format(sample.Render(name))
	goldenFile := filepath.Join(filepath.Dir(a.controller.stem), a.controller.GoldenDir(), filepath.Base(path))
	return errors.Join(err, atomicfile.Write(files, goldenFile, rendered, machinery.DefaultFilePermission))
}
