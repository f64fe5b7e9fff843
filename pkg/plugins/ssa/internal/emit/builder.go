package emit

import (
	"errors"
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strings"
	"unicode"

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
	err       error
}

func (g *generator) newBody(o *manifests.Object) *body {
	return &body{generator: g, object: o, locals: g.Declared.Clone().Insert(g.Var)}
}

// build returns the builder of one object.
func (g *generator) build(o *manifests.Object, name string) (string, error) {
	if config := g.library.configs[o.GroupVersionKind()]; config != nil {
		b := g.newBody(o)
		if source := b.typedBuilder(name, config); b.err != nil || !b.isUntyped {
			return source, b.err
		}
	}
	return g.newBody(o).unstructuredBuilder(name), nil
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
	start := strings.TrimSuffix(b.typeName(config), configSuffix) + "(" + strings.Join(arguments, ", ") + ")"
	result := strings.Join(append([]string{start}, b.calls(config, config, fields, nil)...), ".\n")
	if field := b.object.ReplicasField; field != "" {
		result = b.local("workload", result)
		b.statements = append(b.statements, fmt.Sprintf("%s.Spec.Replicas = %s.Spec.%s // while it is nil, the count is an autoscaler's to set",
			result, b.parent(), field))
	}
	return b.finish(name, "*"+b.typeName(config), result)
}

func (b *body) finish(name, resultType, result string) string {
	return b.function(name, resultType, strings.Join(append(b.statements, "return "+result), "\n"), b.usesParent)
}

func (b *body) parent() string {
	b.usesParent = true
	return b.Var
}

// local puts an expression into a variable, so that what holds it is less deep.
func (b *body) local(name, expression string) string {
	name = freeName(b.locals, "", []string{name})
	b.statements = append(b.statements, name+" := "+expression)
	return name
}

func (b *body) typeName(t types.Type) string {
	return types.TypeString(t, func(pkg *types.Package) string { return b.Import(pkg.Path()) })
}

func (b *body) refuse(path manifests.Path, format string, args ...any) string {
	b.err = errors.Join(b.err, b.object.Errorf(path, format, args...))
	return "nil"
}

// config returns the expression for an apply configuration inside the object.
func (b *body) config(config *types.Named, fields manifests.Map, path manifests.Path) string {
	short := strings.TrimSuffix(config.Obj().Name(), configSuffix)
	start := strings.TrimSuffix(b.typeName(config), configSuffix) + "()"
	if slices.ContainsFunc(membersOf(config), func(m member) bool { return m.key == "metadata" }) &&
		slices.ContainsFunc(membersOf(config), func(m member) bool { return m.key == "apiVersion" }) {
		start = "new(" + b.typeName(config) + ")" // a kind's constructor would set more than the manifest does
	}
	expression := chain(start, b.calls(config, config, fields, path))
	switch name := manifests.Camel(manifests.TextAt(fields, "name")); {
	case short == "PodSpec":
		return b.local("podSpec", expression)
	case short == "Container" && name != "" && unicode.IsLetter(rune(name[0])):
		return b.local(strings.ToLower(name[:1])+strings.TrimSuffix(name[1:], short)+short, expression)
	case short == "Container":
		return b.local("container", expression)
	}
	return expression
}

// calls returns those of config's setters that set the fields of within, which is config or its metadata.
func (b *body) calls(config *types.Named, within types.Type, fields manifests.Map, path manifests.Path) (calls []string) {
	members := membersOf(within)
	for _, key := range sortedKeys(fields) {
		if i := slices.IndexFunc(members, func(m member) bool { return strings.EqualFold(m.key, key) }); fields[key] == nil {
			continue
		} else if i < 0 {
			b.refuse(path.With(key), "there is no such field; correct it, or upgrade the project's k8s.io/client-go if it is new")
		} else if members[i].key != key {
			b.refuse(path.With(key), "there is no such field; did you mean %s?", members[i].key)
		}
	}
	for _, m := range members {
		value, at := fields[m.key], path.With(m.key)
		switch setter := setterOf(config, m); {
		case value == nil:
		case m.Embedded() && manifests.AsMap(value) == nil:
			b.refuse(at, "it must be a map")
		case m.Embedded():
			calls = append(calls, b.calls(config, m.Type(), manifests.AsMap(value), at)...)
		case setter == nil:
			b.isUntyped = true
		default:
			if arguments := b.arguments(setter, value, at); arguments != nil {
				calls = append(calls, list("With"+m.Name()+"(", arguments, ")"))
			}
		}
	}
	return calls
}

// arguments returns none for an empty list or map, which a server stores as it does an absent one.
func (b *body) arguments(setter *types.Signature, value manifests.Value, path manifests.Path) []string {
	param := setter.Params().At(0).Type()
	_, isMap := param.Underlying().(*types.Map)
	switch {
	case isMap && manifests.AsMap(value) != nil && len(manifests.AsMap(value)) == 0:
		return nil
	case !setter.Variadic():
		return []string{b.value(param, value, path)}
	case isBytes(param):
		return []string{b.value(param, value, path) + "..."}
	}
	return b.items(param.(*types.Slice).Elem(), value, path)
}
