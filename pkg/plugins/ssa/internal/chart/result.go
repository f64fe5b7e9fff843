package chart

import (
	"errors"
	"fmt"
	"slices"
	"sort"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// Result is what was learned of a chart.
type Result struct {
	*manifests.Set
	// Rows has one for each key.
	Rows []Row
	// Samples has one for each values file, after that for the defaults. Names has the name of each one's parent.
	Samples []Sample
	Names   []string
	// Comparisons are more samples, to run the Go with.
	Comparisons []Sample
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
}

// omission is a key that is left out, or a null in a values file.
type omission struct {
	name   string
	key    *manifests.Key
	places []place
}

func (l *learner) result(set *manifests.Set) (*Result, error) {
	result := &Result{Set: set, ChartName: l.source.name}
	result.MaxName, result.MaxNameWithChart = l.maxName(set.Objects, false), l.maxName(set.Objects, true)
	if result.MaxName == len(markedRelease) {
		return nil, errors.New("the chart changes a release's name in a way that cannot be worked out; pipe `helm template` to --from - instead")
	}
	l.noteFixedFacts(set)
	l.noteWaivers(set)
	l.noteLastNewlines(set)
	result.Rows = l.rows(set)
	for _, o := range l.omissions {
		addTODOs(set, fmt.Sprintf("The CRD refuses spec.%s until these follow %s, as they do in the chart", o.key, o.name), o.places)
	}
	taken := sets.New[string]()
	for _, f := range append([]*file{{}}, l.files...) {
		name := sampleName(f.path, result.MaxName, taken)
		if sample, err := l.fileSample(set, f, name); err == nil {
			result.Samples, result.Names = append(result.Samples, sample), append(result.Names, name)
			taken.Insert(name)
		}
	}
	if l.options.Accepts != nil {
		result.Comparisons = l.comparisons()
	}
	return result, nil
}

func (l *learner) rows(set *manifests.Set) (rows []Row) {
	for _, o := range l.omissions {
		rows = append(rows, Row{Name: o.name, Reason: o.key.LeftOut, Places: namesOf(o.places)})
	}
	used := set.UsedKeys()
	for _, key := range set.Keys {
		rows = append(rows, Row{Name: key.String(), Field: key, HasEffect: used.Has(key)})
	}
	slices.SortStableFunc(rows, func(a, b Row) int { return strings.Compare(a.Name, b.Name) })
	return slices.CompactFunc(rows, func(a, b Row) bool { return a.Name == b.Name })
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
			return l.isRight(model, s) && !l.hasOverlongJob(model, s)
		}), false)
	})
}

// hasOverlongJob reports whether the suffix of a hook's second Job makes its name too long for a label.
func (l *learner) hasOverlongJob(model []*manifests.Object, s settings) bool {
	inputs := l.inputs(s)
	return slices.ContainsFunc(l.evaluate(model, inputs), func(o *manifests.Object) bool {
		name := strings.ReplaceAll(o.Name(), manifests.ParentName, inputs.Name)
		return o.Hook.IsUpgradeOnly && len(name) > validation.LabelValueMaxLength
	})
}
