package chart

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"reflect"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// Options say what to learn, and for which project.
type Options struct {
	Dir string
	// Files are values files, and Expose has more keys, with dots between their parts.
	Files, Expose []string
	// APIs are those that Kubernetes serves, as a chart asks for them.
	APIs      []string
	Scope     manifests.Scope
	CheckKind func(schema.GroupVersionKind) error
	// CheckCode fails if no Go can be written for a model. A manifests.KeyError among the errors removes that key.
	CheckCode func(*manifests.Set) error
	// Accepts reports whether the CRD for the last such model takes a value. Without it, the result has no comparisons.
	Accepts func(*manifests.Key, manifests.Value) bool
}

type file struct {
	path   string
	values manifests.Map
	nulls  []manifests.Path // those that a spec cannot say
}

// learner narrows the keys down until it has a model that is right for all of them.
type learner struct {
	*renderer
	source    *source
	files     []*file
	exposed   []manifests.Path
	keys      []*manifests.Key
	facts     map[*manifests.Key]*facts
	omissions []omission
	unsetKey  *manifests.Key
	// testedWords has, for each place, the unknown words that have been tested for being random.
	testedWords map[string][]string
}

// Learn returns a chart's objects as they depend on some of its values.
func Learn(options Options) (*Result, error) {
	l, err := newLearner(options)
	if err != nil {
		return nil, err
	}
	removeCopy, err := l.useCopy()
	defer removeCopy()
	if err != nil {
		return nil, err
	}
	if err := l.readValuesFiles(); err != nil {
		return nil, err
	}
	slog.Info("Finding out what the chart does with each value")
	l.add(l.partsOf(nil, false))
	for {
		if set, err := l.attempt(); err != nil {
			return nil, err
		} else if set != nil {
			return l.result(set)
		}
	}
}

func newLearner(options Options) (*learner, error) {
	if _, err := runHelm("", "version"); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(options.Dir)
	if err != nil {
		return nil, err
	}
	l := &learner{facts: map[*manifests.Key]*facts{}, unsetKey: newUnsetKey(), testedWords: map[string][]string{}}
	if l.source, err = readSource(dir); err != nil {
		return nil, err
	}
	l.renderer = &renderer{options: options, terms: &manifests.Terms{}, random: map[string]bool{}, hashes: map[string][]string{},
		randomLengths: map[string][]int{}, chartText: l.source.templates + manifests.Signature(l.source.defaults), hashed: l.source.hashed, exponents: exponents{},
		helm: &helm{dir: dir, apis: slices.Clone(options.APIs), slots: make(chan struct{}, runtime.GOMAXPROCS(0))}}
	l.findAPIs()
	for _, name := range options.Expose {
		path := manifests.Path(strings.Split(name, "."))
		parent := manifests.AsMap(lookUp(manifests.Map{"": l.source.defaults}, manifests.Path{""}.With(path[:len(path)-1]...)))
		if _, exists := parent[path[len(path)-1]]; !exists && !strings.Contains(l.source.templates, ".Values."+name) {
			return nil, fmt.Errorf("the chart has no value %q to expose", name)
		}
		l.exposed = append(l.exposed, path)
		l.exponents.add(lookUp(l.source.defaults, path), path)
	}
	return l, nil
}

// readValuesFiles fails for one that Helm refuses. Without any, the chart has to render with its defaults.
func (l *learner) readValuesFiles() error {
	all, texts := []manifests.Map{{}}, []string{l.source.templates, manifests.Signature(l.source.defaults)}
	for _, path := range l.options.Files {
		values, err := readValues(path)
		if err != nil {
			return err
		}
		l.exponents.add(values, nil)
		manifests.Walk(values, nil, func(path manifests.Path, value manifests.Value) {
			if manifests.AsMap(value) == nil {
				l.exponents.add(lookUp(l.source.defaults, path), path)
			}
		})
		l.files, all, texts = append(l.files, &file{path: path, values: values}), append(all, values), append(texts, manifests.Signature(values))
	}
	type output struct {
		text string
		err  error
	}
	outputs := inParallel(all, func(values manifests.Map) (o output) {
		o.text, o.err = l.template(markedRelease, values)
		return o
	})
	for _, o := range outputs {
		texts = append(texts, digests.ReplaceAllString(o.text, ""))
	}
	l.marks = newMarks(texts...)
	l.findRandom(all)
	for i, name := range append([]string{"the chart's defaults"}, l.options.Files...) {
		_, err := l.objects(markedRelease, all[i])
		if err = cmp.Or(outputs[i].err, err); err != nil && (i > 0 || l.files == nil) {
			return fmt.Errorf("with %s: %w", name, err)
		}
	}
	for _, file := range l.files {
		l.replaceNulls(file)
	}
	return nil
}

// What is random must not decide which numbers become marks, or two runs would differ.
var digests = regexp.MustCompile(`[[:alnum:]+/=]{12,}`)

const mixturesPerRound, maxRounds = 24, 8

// attempt returns a model that is right, or else nil after it has changed the keys.
func (l *learner) attempt() (*manifests.Set, error) {
	plain := slices.Concat(l.contexts(), l.withoutAddedMaps(), l.mixtures(0, mixturesPerRound))
	l.findMoreRandom(plain)
	if !l.checkValues(plain) {
		return nil, nil
	}
	var examples []example
	for _, s := range plain {
		examples = append(examples, example{l.marking(s, l.keys), -1, nil})
	}
	// A rough model shows most of the keys that cannot become code, before the many renderings that follow.
	if _, err := l.finish(l.model(examples), plain); l.removeFaulty(err) {
		return nil, nil
	}
	examples = append(examples, l.flips(examples[:len(l.contexts())])...)
	examples = append(examples, l.variations(examples)...)
	for round := 1; ; round++ {
		fresh := l.mixtures(round*mixturesPerRound, mixturesPerRound)
		l.findMoreRandom(append(settingsOf(examples), fresh...))
		model := l.model(examples)
		plain = append(plain, fresh...)
		wrong := l.firstWrong(model, plain)
		switch {
		case wrong < 0:
			return l.conclude(model, examples, plain)
		case !l.checkValues(plain[wrong : wrong+1]):
			return nil, nil
		case wrong < len(plain)-len(fresh) || round == maxRounds: // The model was made from this one, so more will not help.
			return nil, l.removeBlamed(model, examples, plain[wrong])
		}
		for _, s := range fresh {
			examples = append(examples, example{l.marking(s, l.keys), -1, nil})
		}
	}
}

// conclude makes the last checks of a model that is right for all the plain settings, and finds what the CRD has to refuse.
func (l *learner) conclude(model []*manifests.Object, examples []example, plain []settings) (*manifests.Set, error) {
	marked := settingsOf(examples)
	if wrong := l.firstWrong(model, marked); wrong >= 0 {
		return nil, l.removeBlamed(model, examples, marked[wrong])
	}
	if renamed, isWrong := l.wrongUnderAnotherName(model); isWrong {
		return nil, l.removeBlamed(model, examples, renamed)
	}
	l.findEnums(examples)
	set, err := l.finish(l.withQuotes(model, plain), plain)
	if err == nil {
		err = errors.Join(l.unseenKeys(set, examples)...)
	}
	var covering []settings
	for _, i := range l.covering(examples, true) {
		covering = append(covering, examples[i].settings)
	}
	if err == nil {
		slog.Info("Finding out what the CRD has to refuse")
		err = l.findLimits(set.Objects, covering)
	}
	if l.removeFaulty(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	combined := l.findRefusals(set, slices.Concat(plain, marked))
	if wrong := l.firstWrong(set.Objects, combined); wrong >= 0 {
		return nil, l.removeBlamed(set.Objects, examples, combined[wrong])
	}
	l.findMorePlaces(covering)
	l.addSchema(set)
	return set, l.options.CheckCode(set)
}

// findLimits returns a fault for each key that no limit would make exact.
func (l *learner) findLimits(model []*manifests.Object, covering []settings) error {
	var faults []error
	texts := l.textsToTry(model)
	for _, s := range covering {
		l.findTemplates(s)
		l.limitTexts(model, s)
		l.limitEmptyTexts(s)
		l.limitEmptyFields(model, s)
		l.limitNegativeNumbers(model, s)
		l.excludeTexts(model, s, texts)
		faults = slices.Concat(faults, l.limitNumbers(model, s), l.limitLists(model, s))
	}
	for _, key := range l.keys {
		isRefused := func(value manifests.Value) bool {
			isTemplate := cmp.Or(key.In, key).Limits.IsTemplate && strings.Contains(manifests.Signature(value), "{{")
			return isTemplate || isExcluded(value, key.Limits)
		}
		if !key.IsSecret && slices.ContainsFunc(key.Examples, isRefused) {
			faults = append(faults, &manifests.KeyError{Key: key, Reason: notUnderstood})
		}
	}
	return errors.Join(append(faults, l.findOldestVersions(model, covering)...)...)
}

// flips returns the contexts with one key changed: each key in the defaults and with all on, and in the files that set it.
func (l *learner) flips(contexts []example) (all []example) {
	const maxFiles = 2
	for _, key := range l.keys {
		files := 0
		for i, context := range contexts {
			if i > 0 && i <= len(l.files) {
				if lookUp(l.files[i-1].values, key.Path) == nil || files == maxFiles {
					continue
				}
				files++
			}
			for _, state := range l.statesOf(key) {
				if s := context.with(key, state); !reflect.DeepEqual(s.valueOf(key), context.valueOf(key)) {
					all = append(all, example{s, i, key})
				}
			}
		}
	}
	for i, context := range contexts {
		context.hasChartName = true
		all = append(all, example{context.settings, i, nil})
	}
	return all
}

// removeFaulty reports whether an error names some keys.
func (l *learner) removeFaulty(err error) (hasRemoved bool) {
	if joined, isJoined := err.(interface{ Unwrap() []error }); isJoined {
		for _, one := range joined.Unwrap() {
			hasRemoved = l.removeFaulty(one) || hasRemoved
		}
	} else if fault := new(manifests.KeyError); errors.As(err, &fault) && slices.Contains(l.keys, fault.Key.Root()) {
		if fault.Reason != notUnderstood || !l.tryOtherMark(fault.Key) {
			l.add(l.remove(fault.Key.Root(), fault.Reason))
		}
		return true
	}
	return hasRemoved
}

// finish makes a set of a model, and checks that it can become code.
func (l *learner) finish(model []*manifests.Object, plain []settings) (*manifests.Set, error) {
	set := &manifests.Set{Keys: fieldsOf(l.keys), Terms: l.terms}
	for _, o := range l.omissions {
		if !slices.Contains(set.LeftOut, o.key) {
			set.LeftOut = append(set.LeftOut, o.key)
		}
	}
	for _, s := range plain {
		if _, err := l.renderSettings(s); err == nil {
			l.addExamples(model, l.inputs(s))
		}
	}
	for _, o := range model {
		if o.Examples == nil {
			o.Examples = []*manifests.Object{o.WithContent(manifests.AsMap(l.inputs(l.allOn()).Evaluate(o.Content)))}
		}
	}
	set.Objects = model
	if set.SortByHooks(); len(model) == 0 {
		return nil, errors.New("there is no object to make a child of")
	}
	if faults := slices.Concat(l.leftMarks(model), findSecrets(set), limitCounts(set)); faults != nil {
		return nil, errors.Join(faults...)
	}
	return set, l.options.CheckCode(set)
}

func (l *learner) addExamples(model []*manifests.Object, inputs *manifests.Inputs) {
	all := l.evaluate(model, inputs)
	for _, o := range model {
		for _, example := range l.evaluate([]*manifests.Object{o}, inputs) {
			example.Examples = nil
			o.NeedsSecrets = o.NeedsSecrets || missingSecrets(example, all) != nil
			if !slices.ContainsFunc(o.Examples, func(other *manifests.Object) bool { return reflect.DeepEqual(other.Content, example.Content) }) {
				o.Examples = append(o.Examples, example)
			}
		}
	}
}
