package emit

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"
	"unicode"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// defaults returns the function that gives a parent the chart's defaults, which is zero if there are none.
func (g *generator) defaults() Declaration {
	values := map[*manifests.Key]manifests.Value{}
	for _, key := range g.set.Keys {
		if g.hasDefault(key) {
			values[key] = key.Default
		}
	}
	if len(values) == 0 {
		return Declaration{}
	}
	name, b := g.declare("WithDefaults"), g.newBody(nil)
	return Declaration{name, fmt.Sprintf("// %s returns a copy with the chart's defaults for what the spec does not set. The builders rely on them.\n", name) +
		g.function(name, "", g.Type, fmt.Sprintf("%s = %[1]s.DeepCopy()\n%[1]s.Spec = %s.WithDefaults(%[1]s.Spec, %[3]s)\nreturn %[1]s",
			g.Var, g.Apply, b.goValue(g.Spec.root, g.Spec.Sample(values, ""), false)), true)}
}

// hasDefault reports whether a key's field is never nil for the builders.
func (g *generator) hasDefault(key *manifests.Key) bool {
	return !manifests.IsEmpty(key.Default) || key.Default != nil && !key.IsCollection() && isPointer(g.Spec.fields[key].Type)
}

// goValue returns the literal for a value that fits an API type. An item of a list or a map needs no name for its type.
func (b *body) goValue(t types.Type, value manifests.Value, isItem bool) string {
	name := b.typeName(pointee(t))
	if isItem {
		name = ""
	}
	var items []string
	switch shape := t.Underlying().(type) {
	case *types.Pointer:
		expression := b.goValue(shape.Elem(), value, false)
		if strings.HasSuffix(expression, "}") {
			return "&" + expression
		} else if _, isBasic := shape.Elem().Underlying().(*types.Basic); isBasic && name != "bool" && name != "string" && !unicode.IsLetter(rune(expression[0])) {
			expression = name + "(" + expression + ")"
		}
		return "new(" + expression + ")"
	case *types.Slice:
		for _, item := range manifests.AsList(value) {
			items = append(items, b.goValue(shape.Elem(), item, true))
		}
	case *types.Map:
		for _, key := range sortedKeys(manifests.AsMap(value)) {
			items = append(items, b.typedText(shape.Key(), key)+": "+b.goValue(shape.Elem(), manifests.AsMap(value)[key], true))
		}
	case *types.Struct:
		if t.String() == rawExtensionType {
			return name + "{Raw: []byte(" + quote(manifests.Signature(value), false) + ")}"
		} else if manifests.AsMap(value) == nil {
			return b.value(t, value, nil)
		}
		items = b.goFields(shape, manifests.AsMap(value))
	default:
		return b.scalar(t, value, nil)
	}
	return list(name+"{", items, "}")
}

func (b *body) goFields(t *types.Struct, fields manifests.Map) (items []string) {
	for i := range t.NumFields() {
		field := t.Field(i)
		key, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ",")
		if inlined, isStruct := field.Type().Underlying().(*types.Struct); key == "" && isStruct && b.goFields(inlined, fields) != nil {
			items = append(items, field.Name()+": "+b.goValue(field.Type(), fields, false))
		} else if fields[key] != nil {
			items = append(items, field.Name()+": "+b.goValue(field.Type(), fields[key], false))
		}
	}
	return items
}
