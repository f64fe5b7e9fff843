package chart

import (
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// Sample is some values as a spec.
type Sample struct {
	// File is empty for the defaults, and for a mixture.
	File   string
	Values map[*manifests.Key]manifests.Value
	// Refused are the keys among them that are left out.
	Refused []*manifests.Key
	// Objects are what Helm gives, with placeholders for the parent's name and namespace. They are nil if it refuses the sample.
	Objects []*manifests.Object
	// HasChartName is true if they are for a name that has NamePart in it, and false if they are for one that has not.
	HasChartName bool
	NamePart     string
}

// Render returns the objects for a parent of a name, in the namespace default.
func (s Sample) Render(name string) (objects []manifests.Map) {
	named := strings.NewReplacer(manifests.ParentName, name, manifests.ParentNamespace, "default")
	for _, o := range s.Objects {
		content := manifests.AsMap(manifests.MapTexts(o.Content, named.Replace))
		maps.DeleteFunc(manifests.AsMap(content["stringData"]), func(_ string, value manifests.Value) bool {
			return strings.HasPrefix(manifests.TextAt(value), manifests.Generated)
		})
		objects = append(objects, content)
	}
	return objects
}

// sampleOf returns the spec for some settings, which has no secret, and Helm's objects for that spec with some more values.
func (l *learner) sampleOf(s settings, keys []*manifests.Key, more manifests.Map) (Sample, rendering, error) {
	sample := Sample{Values: map[*manifests.Key]manifests.Value{}, HasChartName: s.hasChartName, NamePart: l.inputs(s).Text(l.chartName())}
	s.states = maps.Clone(s.states)
	for _, key := range keys {
		s.states[key] = state{value: sampleValue(key, s.states[key].value)}
	}
	for _, key := range fieldsOf(keys) {
		if value := s.given(key); value != nil && (!key.IsSecret || !manifests.IsEmpty(value)) {
			sample.Values[key] = value
		}
	}
	r, err := l.objects(l.inputs(s).Name, merged(s.values(), more))
	sample.Objects = r.actual
	return sample, r, err
}

// fileSample also adds the notes that hold for a file. It fails if the chart refuses its own defaults.
func (l *learner) fileSample(set *manifests.Set, f *file, name string) (Sample, error) {
	s := l.ofFile(f.values)
	s.hasChartName = strings.Contains(name, l.inputs(s).Text(l.chartName()))
	var refused []*manifests.Key
	for _, key := range set.LeftOut {
		value := lookUp(f.values, key.Path)
		if value != nil && len(l.changes(f.values, without(f.values, key.Path))) > 0 {
			refused = append(refused, key)
			s.states[key] = state{value: value}
		}
	}
	keys, nulls := slices.Concat(l.keys, refused), manifests.Map{}
	var unset manifests.List
	for _, path := range f.nulls {
		nulls, unset = merged(nulls, nested(path, nil)), append(unset, strings.Join(path, "."))
	}
	sample, r, err := l.sampleOf(s, keys, nulls)
	sample.File, sample.Refused = f.path, refused
	if unset != nil {
		sample.Values[l.unsetKey], sample.Refused = unset, append(sample.Refused, l.unsetKey)
	}

	notes := r.notes
	if err != nil && f.path != "" {
		notes, err = append(notes, f.path+": the chart refuses it without its secrets, so its sample has no golden file from Helm"), nil
	}
	for _, key := range keys {
		if given := s.states[key].value; !key.IsSecret && !reflect.DeepEqual(given, sampleValue(key, given)) {
			notes = append(notes, fmt.Sprintf("%s: %s may have a secret in plain text, so its sample has %s", f.path, key, placeholder))
		}
	}
	for _, o := range r.actual {
		for _, name := range missingSecrets(o, r.actual) {
			notes = append(notes, fmt.Sprintf("%s needs the Secret %s, which is not a child. A parent waits until it exists", label(o), manifests.Display(name)))
		}
	}
	for _, text := range notes {
		if !slices.Contains(set.Notes, text) {
			set.Notes = append(set.Notes, text)
		}
	}
	return sample, err
}

// comparisons returns samples to run the Go with: each file and all keys on, and mixtures that the model has never seen, each under both
// sorts of name. They have no value that a field cannot hold.
func (l *learner) comparisons() []Sample {
	const firstUnseen, count = (maxRounds + 1) * mixturesPerRound, 16
	var all []settings
	for _, s := range slices.Concat(l.contexts(), l.mixtures(firstUnseen, count)) {
		s.states = maps.Clone(s.states)
		maps.DeleteFunc(s.states, func(key *manifests.Key, state state) bool { return !l.options.Accepts(key, state.value) })
		s.hasChartName = false
		renamed := s
		renamed.hasChartName = true
		all = append(all, s, renamed)
	}
	samples := inParallel(all, func(s settings) Sample {
		sample, _, err := l.sampleOf(s, l.keys, nil)
		if err != nil {
			return Sample{}
		}
		return sample
	})
	return slices.DeleteFunc(samples, func(sample Sample) bool { return sample.Values == nil })
}

var notInName = regexp.MustCompile(`[^a-z0-9]+`)

// sampleName returns the name of the parent for a values file.
func sampleName(path string, maxLength int, taken sets.Set[string]) string {
	const numberLength = 3
	stem := strings.ToLower(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	name := strings.Trim(notInName.ReplaceAllString(strings.ReplaceAll(stem, "values", ""), "-"), "-")
	if name == "" || !unicode.IsLetter(rune(name[0])) {
		name = "sample-" + name
	}
	name = strings.TrimRight(name[:min(len(name), max(maxLength-numberLength, 1))], "-")
	for base, n := name, 2; taken.Has(name); n++ {
		name = fmt.Sprintf("%s-%d", base, n)
	}
	return name
}
