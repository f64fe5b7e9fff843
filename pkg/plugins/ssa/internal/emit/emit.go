package emit

import (
	"errors"
	"fmt"
	"maps"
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
	// Declared are the names that the package has already, and Literals counts its strings.
	Declared sets.Set[string]
	Literals map[string]int
}

// Declaration is a function, with its source. That is not formatted.
type Declaration struct{ Name, Source string }

// Code is the Go for a set of manifests.
type Code struct {
	// Builders has one for each object, in the set's order.
	Builders []Declaration
	// Shared declares the labels and the constants that they use.
	Shared string
}

// generator holds what the builders share.
type generator struct {
	Target
	library   *Library
	set       *manifests.Set
	labelSets []*labelSet
	repeated  sets.Set[string]  // the strings that get a constant
	counts    map[string]int    // of the strings in composite literals
	constants map[string]string // names, by value
}

// Generate writes the code, or names each field that client-go has no place for.
func (l *Library) Generate(set *manifests.Set, target Target) (Code, error) {
	// The first run shows which strings are repeated so often that a project's linter asks for a constant.
	const minCount, minLength = 3, 3
	first := l.newGenerator(set, target)
	if _, err := first.run(); err != nil {
		return Code{}, err
	}
	second := l.newGenerator(set, target)
	for text, count := range first.counts {
		if count+target.Literals[text] >= minCount && len(text) >= minLength {
			second.repeated.Insert(text)
		}
	}
	return second.run()
}

func (l *Library) newGenerator(set *manifests.Set, target Target) *generator {
	target.Declared = target.Declared.Clone().Insert(target.Prefix+"Children", target.Prefix+"FieldOwner", target.Prefix+"Finalizer")
	return &generator{Target: target, library: l, set: set, repeated: sets.New[string](), counts: map[string]int{}, constants: map[string]string{}}
}

func (g *generator) run() (code Code, err error) {
	names := make([]string, len(g.set.Objects))
	for i, o := range g.set.Objects {
		kind := o.GroupVersionKind().Kind
		names[i] = g.declare(manifests.Camel(g.set.ShortName(o))+kind, manifests.Camel(o.Name())+kind)
	}
	g.findLabelSets()
	for i, o := range g.set.Objects {
		source, faults := g.build(o, names[i])
		code.Builders, err = append(code.Builders, Declaration{names[i], source}), errors.Join(err, faults)
	}
	functions := g.labelFunctions() // which may use constants
	code.Shared = g.constantBlock() + functions
	return code, err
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
func (g *generator) function(name, result, body string, usesParent bool) string {
	param := g.Var
	if !usesParent {
		param = "_"
	}
	return fmt.Sprintf("func %s(%s %s) %s {\n%s\n}\n", name, param, g.Type, result, body)
}

func sortedKeys(fields manifests.Map) []string { return slices.Sorted(maps.Keys(fields)) }
