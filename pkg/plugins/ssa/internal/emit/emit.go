package emit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// Target is the package that the code is for.
type Target struct {
	// Prefix starts each name that the code declares.
	Prefix string
	// Var is the parameter that holds the parent, Type is its type, and Namespace the expression for its children's.
	Var, Type, Namespace string
	// Import returns the name of a package in the code.
	Import func(path string) string
	// Declared are the names that the package has already.
	Declared sets.Set[string]
	// Spec is nil unless the objects are a chart's. API and Apply are the names of the project's two packages.
	Spec       *Spec
	API, Apply string
}

// Declaration is a function, with its source. That is not formatted.
type Declaration struct{ Name, Source string }

// Code is the Go for a set of manifests.
type Code struct {
	// Builders has one for each object, in the set's order.
	Builders []Declaration
	// Conditions has, for each object, the expression under which it exists, or nothing.
	Conditions []string
	// Loops has, for each object, the loop in which its builder is called, if there is one.
	Loops []Loop
	// Shared declares the labels, the names and the constants that they use.
	Shared string
	// Defaults names the function that gives a parent a chart's defaults, if there are any.
	Defaults string
	// Check names the function that refuses a spec for which the builders are not right, if the CRD cannot.
	Check string
}

// Loop is the start of a for statement, up to its brace. The builder takes its variable after the parent.
type Loop struct{ Header, Variable string }

// generator holds what the builders share.
type generator struct {
	Target
	library   *Library
	set       *manifests.Set
	labelSets []*labelSet
	constants map[string]string // names, by value
	// counts says how often each term was needed, and repeated has those that get a function.
	counts        map[string]int
	repeated      sets.Set[string]
	functionNames map[string]string
	functions     []string
	functionErr   error
}

// Generate writes the code, or names each field that client-go has no place for.
func (l *Library) Generate(set *manifests.Set, target Target) (Code, error) {
	// The first run shows which terms are needed in several places.
	first := l.newGenerator(set, target)
	if _, err := first.run(); err != nil {
		return Code{}, err
	}
	second := l.newGenerator(set, target)
	for term, count := range first.counts {
		// One that is only ever the rest of another's chain stays in that function.
		if count > 1 && count > first.countAsRest(term) {
			second.repeated.Insert(term)
		}
	}
	return second.run()
}

func (g *generator) countAsRest(term string) (most int) {
	for other, count := range g.counts {
		if g.set.Terms.Of(other).(*manifests.Choice).Else == term {
			most = max(most, count)
		}
	}
	return most
}

func (l *Library) newGenerator(set *manifests.Set, target Target) *generator {
	target.Declared = target.Declared.Clone().Insert(target.Prefix+"Children", target.Prefix+"FieldOwner", target.Prefix+"Finalizer")
	return &generator{Target: target, library: l, set: set, repeated: sets.New[string](), counts: map[string]int{}, constants: map[string]string{},
		functionNames: map[string]string{}}
}

func (g *generator) run() (code Code, err error) {
	names := make([]string, len(g.set.Objects))
	for i, o := range g.set.Objects {
		names[i] = g.declare(g.nameFor(o))
	}
	g.findLabelSets()
	for i, o := range g.set.Objects {
		source, faults := g.build(o, names[i])
		code.Builders, err = append(code.Builders, Declaration{names[i], todoComments(o.TODOs) + source}), errors.Join(err, faults)
		b := g.newBody(o)
		b.locals.Insert("children")
		var item binding
		if o.Each != nil {
			item = b.bindItem(o.Each)
		}
		code.Loops = append(code.Loops, Loop{item.header, item.variable})
		if code.Conditions = append(code.Conditions, ""); o.When != nil {
			code.Conditions[i] = b.condition(o.When)
		}
		err = errors.Join(err, b.err)
	}
	defaults, checks := g.defaults(), g.checks()
	code.Defaults, code.Check = defaults.Name, checks.Name
	code.Shared = todoComments(g.set.TODOs) + g.constantBlock()
	code.Shared += strings.Join(slices.Concat([]string{defaults.Source, checks.Source}, g.functions, []string{g.labelFunctions()}), "\n")
	return code, errors.Join(err, g.functionErr)
}

var longKinds = map[string]string{"HorizontalPodAutoscaler": "Autoscaler", "PersistentVolumeClaim": "Claim", "PodDisruptionBudget": "DisruptionBudget",
	"MutatingWebhookConfiguration": "MutatingWebhook", "ValidatingWebhookConfiguration": "ValidatingWebhook"}

// nameFor returns that of a builder. A long one loses its first words.
func (g *generator) nameFor(o *manifests.Object) string {
	const maxLength = 40
	kind, words := o.GroupVersionKind().Kind, strings.Split(g.set.ShortName(o), "-")
	name := func() string { return strings.TrimSuffix(manifests.Camel(strings.Join(words, "-")), kind) + kind }
	if len(g.Prefix+name()) > maxLength {
		kind = cmp.Or(longKinds[kind], kind)
	}
	for len(words) > 1 && len(g.Prefix+name()) > maxLength {
		words = words[1:]
	}
	return name()
}

// declare returns a name for the package: the prefix and the first of the choices that is free.
func (g *generator) declare(choices ...string) string { return freeName(g.Declared, g.Prefix, choices) }

func freeName(taken sets.Set[string], prefix string, choices []string) string {
	for i := 0; ; i++ {
		name := prefix + choices[min(i, len(choices)-1)]
		if i >= len(choices) {
			name += strconv.Itoa(i - len(choices) + 2)
		}
		if !taken.Has(name) {
			taken.Insert(name)
			return name
		}
	}
}

// constant returns the name of the constant for a value, which it declares on the first call.
func (g *generator) constant(value, name string) string {
	if g.constants[value] == "" {
		g.constants[value] = g.declare(name)
	}
	return g.constants[value]
}

func (g *generator) constantBlock() string {
	var lines []string
	for value, name := range g.constants {
		lines = append(lines, name+" = "+quote(value, strings.Contains(value, "\n")))
	}
	switch slices.Sort(lines); len(lines) {
	case 0:
		return ""
	case 1:
		return "const " + lines[0] + "\n\n"
	}
	return "const (\n" + strings.Join(lines, "\n") + "\n)\n\n"
}

// function takes the parent, also if it has no use for it, so that all are called alike.
func (g *generator) function(name, moreParams, result, body string, usesParent bool) string {
	param := g.Var
	if !usesParent {
		param = "_"
	}
	return ComplexityDirective(body) + fmt.Sprintf("func %s(%s %s%s) %s {\n%s\n}\n", name, param, g.Type, moreParams, result, body)
}

var branching = regexp.MustCompile(`\b(if|for) |&&|\|\|`)

// ComplexityDirective returns the line that a project's linter needs above a function with many branches, or nothing.
func ComplexityDirective(body string) string {
	const maxBranches = 29
	if len(branching.FindAllString(body, -1)) > maxBranches {
		return "//nolint:gocyclo // It has the branches that the chart has.\n"
	}
	return ""
}

// todoComments ends each with an empty line, so that it is no part of a function's documentation.
func todoComments(todos []string) string {
	var text strings.Builder
	for _, todo := range todos {
		text.WriteString("// " + strings.Join(wrap("TODO(user): "+todo), "\n// ") + "\n\n")
	}
	return text.String()
}

func sortedKeys(fields manifests.Map) []string { return slices.Sorted(maps.Keys(fields)) }
