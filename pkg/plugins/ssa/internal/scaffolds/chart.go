package scaffolds

import (
	"cmp"
	"errors"
	"fmt"
	"go/ast"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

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
	})
	return m, err
}

// ChartName returns nothing for --from. Its receiver may be nil.
func (m *Manifests) ChartName() string {
	if m == nil || m.chart == nil {
		return ""
	}
	return m.chart.ChartName
}

// addChartFields fills a spec, and returns the marker that keeps a parent's name as short as the chart needs it.
func (m *Manifests) addChartFields(file *gosource.File, spec *ast.StructType, others []field) (marker string, err error) {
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
	marker = fmt.Sprintf("\n// +kubebuilder:validation:XValidation:rule=%q,message=%q", rule,
		fmt.Sprintf("the name must have at most %d characters, since the children's names start with it", m.chart.MaxName))
	return marker, errors.Join(err, file.EditImports(imported))
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// writeChartSamples writes a sample for each values file, and what Helm renders for it as the tests' golden file.
func (a *API) writeChartSamples(files afero.Fs) error {
	m, taken := a.controller.Manifests, sets.New[string]()
	for i, sample := range m.chart.Samples {
		stem := strings.TrimSuffix(filepath.Base(sample.File), filepath.Ext(sample.File))
		name := strings.Trim(notInName.ReplaceAllString(strings.ReplaceAll(strings.ToLower(stem), "values", ""), "-"), "-")
		if name == "" || !unicode.IsLetter(rune(name[0])) {
			name = "sample-" + name
		}
		const numberLength = 3
		name = strings.TrimRight(name[:min(len(name), max(m.chart.MaxName-numberLength, 1))], "-")
		for base, n := name, 2; taken.Has(name); n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		taken.Insert(name)
		path := a.sampleFile()
		if i > 0 {
			path = strings.TrimSuffix(path, ".yaml") + "_" + name + ".yaml"
		}
		if err := a.writeChartSample(files, sample, name, path); err != nil {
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
	rendered, err := golden.Format(sample.Render(name))
	slog.Info(path)
	return errors.Join(err, atomicfile.Write(files, path, text, machinery.DefaultFilePermission),
		atomicfile.Write(files, filepath.Join(filepath.Dir(a.controller.stem), a.controller.GoldenDir(), filepath.Base(path)), rendered, machinery.DefaultFilePermission))
}

// printTable says what became of each key.
func (m *Manifests) printTable() error {
	const maxPlaces = 4
	table, exact := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0), 0
	lines, details := []string{"KEY\tFIELD\tEXACT"}, []string{}
	for _, row := range m.chart.Rows {
		if row.Field == nil {
			if len(row.Places) > maxPlaces {
				row.Places = append(row.Places[:maxPlaces], fmt.Sprintf("and %d more", len(row.Places)-maxPlaces))
			}
			lines = append(lines, commentText(row.Name)+"\t-\tno")
			details = append(details, fmt.Sprintf("%s is left out: %s. Edit by hand:\n  %s", commentText(row.Name), row.Reason,
				cmp.Or(strings.Join(row.Places, "\n  "), "nothing, with these values files")))
			continue
		}
		verdict := "yes"
		if exact++; !row.HasEffect {
			verdict = "yes, but it has no effect"
		}
		lines = append(lines, fmt.Sprintf("%s\tspec.%[1]s (%s)\t%s", row.Name, m.spec.TypeOf(row.Field), verdict))
	}
	for _, sample := range m.chart.Samples {
		if !sample.IsExact {
			details = append(details, sample.File+" is not exact: its sample lacks a key")
		}
	}
	lines = append(append(lines, details...), fmt.Sprintf("%d of %d keys are exact", exact, len(m.chart.Rows)))
	_, err := fmt.Fprintln(table, strings.Join(lines, "\n"))
	return errors.Join(err, table.Flush())
}
