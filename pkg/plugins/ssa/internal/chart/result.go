package chart

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// Result is what was learned of a chart.
type Result struct {
	*manifests.Set
	// Rows has one for each key.
	Rows []Row
	// Samples has one for each values file, after that for the defaults.
	Samples []Sample
	// MaxName is the length past which the chart would cut a name short. MaxNameWithChart is that for a name with ChartName in it.
	MaxName, MaxNameWithChart int
	ChartName                 string
}

// Row says what became of a key.
type Row struct {
	Name string
	// Field is nil for a key that is not exact. Reason then says why, and Places what it changes.
	Field     *manifests.Key
	HasEffect bool
	Reason    string
	Places    []string

	path manifests.Path
}

// Sample is a values file as a spec.
type Sample struct {
	// File is empty for the defaults.
	File   string
	Values map[*manifests.Key]manifests.Value
	// IsExact is true if all that the file sets is in the spec.
	IsExact bool
	// Render returns what Helm gives for a release of a name, in the namespace default.
	Render func(name string) []manifests.Map
}

func (l *learner) result(set *manifests.Set) (*Result, error) {
	result := &Result{Set: set, Rows: l.inexact, ChartName: l.source.name}
	result.MaxName, result.MaxNameWithChart = l.maxName(set.Objects, false), l.maxName(set.Objects, true)
	if result.MaxName == len(markedRelease) {
		return nil, errors.New("the chart changes a release's name in a way that cannot be worked out; pipe `helm template` to --from - instead")
	}
	used := sets.New[*manifests.Key]()
	for _, o := range set.Objects {
		l.terms.Visit(&manifests.Choice{When: o.When, Then: o.Content}, nil, func(_ manifests.Path, value manifests.Value) {
			if test, isTest := value.(manifests.Test); isTest {
				l.terms.Visit(test.Operand, nil, func(_ manifests.Path, value manifests.Value) { used.Insert(manifests.KeyOf(value)) })
			}
			used.Insert(manifests.KeyOf(value))
		})
	}
	for _, key := range l.keys {
		result.Rows = append(result.Rows, Row{Name: key.String(), Field: key, HasEffect: used.Has(key)})
	}
	slices.SortStableFunc(result.Rows, func(a, b Row) int { return strings.Compare(a.Name, b.Name) })
	result.Rows = slices.CompactFunc(result.Rows, func(a, b Row) bool { return a.Name == b.Name })
	for _, f := range append([]*file{{}}, l.files...) {
		if sample, isRendered := l.sample(set, f); isRendered {
			result.Samples = append(result.Samples, sample)
		}
	}
	return result, nil
}

// sample also adds the notes that hold for a file. The chart may refuse it without the keys that are not exact.
func (l *learner) sample(set *manifests.Set, f *file) (sample Sample, isRendered bool) {
	sample = Sample{File: f.path, Values: map[*manifests.Key]manifests.Value{}, IsExact: !f.hasNull && !slices.ContainsFunc(l.inexact, func(row Row) bool {
		return row.path != nil && lookUp(f.values, row.path) != nil
	})}
	note := func(text string) {
		if !slices.Contains(set.Notes, text) {
			set.Notes = append(set.Notes, text)
		}
	}
	s := l.ofFile(f.values)
	for _, key := range l.keys {
		given := s.states[key].value
		value := redacted(given, key.Path[len(key.Path)-1])
		if key.IsSecret && !manifests.IsEmpty(given) {
			value = key.Variable()
		} else if !reflect.DeepEqual(value, given) {
			note(fmt.Sprintf("%s: %s has a secret in plain text, so its sample has %s", f.path, key, placeholder))
		}
		if s.states[key] = (state{value: value}); value != nil && (!key.IsSecret || !manifests.IsEmpty(value)) {
			sample.Values[key] = value
		}
	}
	r, err := l.renderSettings(s)
	for _, text := range r.notes {
		note(text)
	}
	for _, o := range r.actual {
		for _, name := range missingSecrets(o, r.actual) {
			note(fmt.Sprintf("%s needs the Secret %s, which is not a child. A parent waits until it exists", label(o), manifests.Display(name)))
		}
	}
	sample.Render = func(name string) (objects []manifests.Map) {
		s.hasChartName = strings.Contains(name, l.inputs(s).Text(l.chartName()))
		r, _ := l.renderSettings(s) // It has rendered under another name.
		named := strings.NewReplacer(manifests.ParentName, name, manifests.ParentNamespace, "default")
		for _, o := range r.actual {
			content := manifests.AsMap(manifests.MapTexts(o.Content, named.Replace))
			maps.DeleteFunc(manifests.AsMap(content["stringData"]), func(_ string, value manifests.Value) bool {
				return strings.HasPrefix(manifests.TextAt(value), manifests.Generated)
			})
			objects = append(objects, content)
		}
		return objects
	}
	return sample, err == nil
}

// maxName returns the length of the longest release's name for which the model is right.
func (l *learner) maxName(model []*manifests.Object, hasChartName bool) int {
	const helmsLimit, maxContexts = 53, 4
	contexts := l.contexts()
	contexts = append(contexts[:min(len(contexts)-1, maxContexts)], contexts[len(contexts)-1])
	shortest := len(l.inputs(settings{hasChartName: hasChartName}).Name)
	return shortest + sort.Search(helmsLimit-shortest, func(padding int) bool {
		return slices.Contains(inParallel(contexts, func(s settings) bool {
			s.hasChartName, s.padding = hasChartName, padding+1
			return l.isRight(model, s)
		}), false)
	})
}
