package emit

import (
	"errors"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/gobuffalo/flect"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// body is one function as it is being written.
type body struct {
	*generator
	object     *manifests.Object
	statements []string
	locals     sets.Set[string]
	usesParent bool
	// isUntyped is set by a value that no setter can take as it is, such as a time or raw JSON.
	isUntyped bool
	// isContainer is true for the function of one. Those that a builder is the first to need follow it.
	isContainer bool
	containers  []string
	err         error

	// These tell where in its ifs and loops the next statement is.
	depth     int
	guards    []manifests.Condition
	itemNames map[*manifests.Key]string
	fieldName string // that of the last text, for a variable that holds it
	lastIf    string // the last one that has no else
	// item is a second parameter, for a builder that is called for each item of a key.
	item string
	// options are the child's. With hasMoreOptions, statements add to them.
	options        []string
	hasMoreOptions bool
}

// reserved are the names of the packages that builders may use, and of their fixed variables.
var reserved = strings.Fields("i apply client cmp context errors intstr labels maps meta ptr resource runtime slices strconv strings time unstructured options")

func (g *generator) newBody(o *manifests.Object) *body {
	return &body{generator: g, object: o, locals: g.Declared.Clone().Insert(g.Var).Insert(reserved...), itemNames: map[*manifests.Key]string{}}
}

func (g *generator) newBuilder(o *manifests.Object) *body {
	b := g.newBody(o)
	if o.Each != nil {
		item := b.bindItem(o.Each)
		b.item = ", " + item.variable + " " + item.typeName
	}
	return b
}

// build returns the builder of one object.
func (g *generator) build(o *manifests.Object, name string) (string, error) {
	b, declared := g.newBuilder(o), maps.Clone(g.functionNames)
	if config := g.library.configs[o.GroupVersionKind()]; config != nil {
		if source := b.typedBuilder(name, config); b.err != nil || !b.isUntyped {
			return source, b.err
		}
	}
	maps.DeleteFunc(g.functionNames, func(of, _ string) bool { return declared[of] == "" && g.set.Terms.Of(of) == nil }) // Its containers went with it.
	b = g.newBuilder(o)
	source := b.unstructuredBuilder(name)
	return source, b.err
}

func (b *body) typedBuilder(name string, config *types.Named) string {
	fields, metadata := maps.Clone(b.object.Content), maps.Clone(manifests.AsMap(b.object.Content["metadata"]))
	fields["metadata"] = metadata
	delete(fields, "apiVersion")
	delete(fields, "kind")
	delete(metadata, "name")
	delete(metadata, "namespace")
	arguments := []string{b.text(b.object.Name())}
	if b.object.IsNamespaced {
		arguments = append(arguments, b.text(b.object.Namespace()))
	}
	var all setters
	b.setFields(&all, config, config, fields, nil)
	result := strings.Join(append([]string{list(strings.TrimSuffix(b.typeName(config), configSuffix)+"(", arguments, ")")}, all.calls...), ".\n")
	if all.later != nil {
		result = b.variable(b.object.GroupVersionKind().Kind, result, all)
	}
	if field := b.object.ReplicasField; field != "" {
		result = b.local("workload", result)
		b.add(fmt.Sprintf("%s.Spec.Replicas = %s.Spec.%s // while it is nil, the count is an autoscaler's to set", result, b.parent(), field))
	}
	if b.hasMoreOptions {
		declaration := "var options []" + b.Import(clientPackage) + ".ApplyOption"
		if b.options != nil {
			declaration = "options := " + list("[]"+b.Import(clientPackage)+".ApplyOption{", b.options, "}")
		}
		b.statements, b.options = append([]string{declaration}, b.statements...), []string{"options..."}
	}
	if b.options != nil {
		if strings.Contains(result, "\n") {
			result = b.local("secret", result)
		}
		return b.finish(name, b.Import(runtimePackage)+".ApplyConfiguration", list(b.Apply+".With(", append([]string{result}, b.options...), ")"))
	}
	return b.finish(name, "*"+b.typeName(config), result)
}

func (b *body) finish(name, resultType, result string) string {
	return b.function(name, b.item, resultType, strings.Join(append(b.statements, "return "+result), "\n"), b.usesParent) + strings.Join(b.containers, "")
}

func (b *body) parent() string {
	b.usesParent = true
	return b.Var
}

const maxLocalName = 28

func (b *body) localName(name string) string {
	if name = LowerCamel(name); token.IsKeyword(name) || types.Universe.Lookup(name) != nil || slices.Contains(reserved, name) {
		name += "Value"
	}
	return freeName(b.locals, "", []string{name})
}

// LowerCamel lowers a name's first word, which may be an acronym.
func LowerCamel(name string) string {
	end := strings.IndexFunc(name, unicode.IsLower)
	if end < 0 {
		end = len(name)
	} else if end > 1 {
		end--
	}
	return strings.ToLower(name[:end]) + name[end:]
}

// local puts an expression into a variable, so that what holds it is less deep.
func (b *body) local(name, expression string) string {
	name = b.localName(name)
	b.add(name + " := " + expression)
	return name
}

// variable is local, with the statements that go on to fill it.
func (b *body) variable(name, expression string, all setters) string {
	name = b.local(name, expression)
	for _, write := range all.later {
		write(name)
	}
	return name
}

func (b *body) typeName(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string {
		if b.Spec != nil && pkg == b.Spec.pkg {
			return b.API
		}
		return b.Import(pkg.Path())
	})
}

// refuse blames the key that switches a fault on, if there is one.
func (b *body) refuse(path manifests.Path, format string, args ...any) string {
	err := errors.New("the chart's default is not valid")
	if b.object != nil {
		err = b.object.Errorf(path, format, args...)
		for _, test := range slices.Concat(slices.Concat(append([]manifests.Condition{b.object.When}, b.guards...)...)...) {
			if test.Key != nil {
				err = &manifests.KeyError{Key: test.Key, Reason: b.object.Describe(path, format, args...)}
			}
		}
	}
	b.err = errors.Join(b.err, err)
	return "nil"
}

// config returns the expression for an apply configuration inside the object.
func (b *body) config(config *types.Named, fields manifests.Map, path manifests.Path) string {
	short := strings.TrimSuffix(config.Obj().Name(), configSuffix)
	start := strings.TrimSuffix(b.typeName(config), configSuffix) + "()"
	if memberType(config, "metadata") != nil && memberType(config, "apiVersion") != nil {
		start = "new(" + b.typeName(config) + ")" // a kind's constructor would set more than the manifest does
	}
	if short == "Container" && b.Spec != nil && !b.isContainer && !b.set.Terms.ReadsItems(fields) {
		return b.containerFunction(config, fields, path) + "(" + b.parent() + ")"
	}
	var all setters
	b.setFields(&all, config, config, fields, path)
	var name string
	switch {
	case short == "Container" && !b.isContainer:
		name = containerName(fields)
	case short == "PodSpec":
		name = short
	case all.later == nil:
		return chain(start, all.calls)
	case path.Field(0) == "spec" && len(short) < maxLocalName:
		name = short
	default:
		name = flect.Singularize(manifests.Camel(path.Field(0)))
	}
	return b.variable(name, chain(start, all.calls), all)
}

func containerName(fields manifests.Map) string {
	const suffix = "Container"
	if name := manifests.Camel(manifests.TextAt(fields, "name")); name != "" && unicode.IsLetter(rune(name[0])) && len(name+suffix) <= maxLocalName {
		return strings.TrimSuffix(name, suffix) + suffix
	}
	return suffix
}

// containerFunction returns the name of the one for a chart's container, which several workloads may have.
func (b *body) containerFunction(config *types.Named, fields manifests.Map, path manifests.Path) string {
	signature := manifests.Signature(fields)
	if b.functionNames[signature] == "" {
		own := b.newBody(b.object)
		own.isContainer, b.functionNames[signature] = true, b.declare(containerName(fields))
		container := own.config(config, fields, path)
		b.containers = append(b.containers, "\n"+own.finish(b.functionNames[signature], "*"+b.typeName(config), container))
		b.err, b.isUntyped = errors.Join(b.err, own.err), b.isUntyped || own.isUntyped
	}
	return b.functionNames[signature]
}
