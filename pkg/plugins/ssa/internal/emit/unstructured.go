package emit

import (
	"cmp"
	"fmt"
	"go/types"
	"maps"
	"slices"
	"strconv"

	"github.com/gobuffalo/flect"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

// unstructuredBuilder is for a kind that client-go has no apply configuration of.
func (b *body) unstructuredBuilder(name string) string {
	fields, metadata := maps.Clone(b.object.Content), maps.Clone(manifests.AsMap(b.object.Content["metadata"]))
	fields["metadata"] = metadata
	labels := manifests.AsMap(metadata["labels"])
	hasLabels := isLabels(manifests.Path{"labels"}, labels)
	if hasLabels {
		delete(metadata, "labels")
	}
	object := b.local("object", "&"+b.Import("k8s.io/apimachinery/pkg/apis/meta/v1/unstructured")+".Unstructured{Object: "+b.literal(fields, "content")+"}")
	if hasLabels {
		b.add(object + ".SetLabels(" + b.labels(labels, false) + ")")
	}
	if field := b.object.ReplicasField; field != "" {
		b.add(fmt.Sprintf("if count := %s.Spec.%s; count != nil {\n%s.Object[\"spec\"].(map[string]any)[\"replicas\"] = int64(*count)\n}",
			b.parent(), field, object))
	}
	return b.finish(name, b.Import(runtimePackage)+".ApplyConfiguration", b.Import(clientPackage)+".ApplyConfigurationFromUnstructured("+object+")")
}

// literal has the types of decoded JSON, but for what it copies from the spec. If it needs a variable, that is named for its field.
func (b *body) literal(value manifests.Value, field string) string {
	if reference, isWhole := b.set.Terms.Of(manifests.TextAt(value)).(*manifests.Reference); isWhole && reference.Format == manifests.Plain && !reference.Key.IsSecret {
		value = reference
	}
	switch value := value.(type) {
	case *manifests.Parameter:
		if value.Image == "" {
			return "int64(" + b.parameter(value) + ")"
		}
		return b.parameter(value)
	case *manifests.Reference:
		if value.Formula != (manifests.Formula{}) {
			return b.computed(value, types.Typ[types.Int64])
		}
		expression, _ := b.plain(value.Key)
		return expression
	case *manifests.Choice:
		return b.boolean(value)
	case manifests.Map, manifests.List:
		return b.composite(value, field)
	case string:
		b.fieldName = field
		return b.text(value)
	case int64:
		return fmt.Sprintf("int64(%d)", value)
	case float64:
		return "float64(" + strconv.FormatFloat(value, 'g', -1, 64) + ")"
	case bool:
		return strconv.FormatBool(value)
	}
	return "nil"
}

func (b *body) composite(value manifests.Value, field string) string {
	segments := b.segments(value)
	if len(segments) == 1 {
		if loop, isLoop := segments[0].(*manifests.Each); isLoop && loop.Body == nil {
			expression, _ := b.field(loop.Of)
			return expression
		}
	}
	if labels := b.chartLabels(segments, field); labels != "" {
		return labels
	}
	var items []string
	if len(segments) > 0 && !isDynamic(segments[0]) {
		first := manifests.AsMap(segments[0])
		for _, key := range sortedKeys(first) {
			if first[key] != nil { // which the server drops
				items = append(items, b.text(key)+": "+b.literal(first[key], key))
			}
		}
		for _, item := range manifests.AsList(segments[0]) {
			items = append(items, b.literal(item, flect.Singularize(field)))
		}
		segments = segments[1:]
	}
	expression := list("map[string]any{", items, "}")
	if manifests.AsMap(value) == nil {
		expression = list("[]any{", items, "}")
	}
	if len(segments) == 0 {
		return expression
	}
	name := b.local(goName(field), expression)
	for _, segment := range segments {
		b.extend(name, manifests.AsMap(value) == nil, segment, func(member manifests.Value, key string) string {
			return b.literal(member, cmp.Or(key, flect.Singularize(field)))
		})
	}
	return name
}

// chartLabels returns nothing unless a map is some labels, and then those of keys.
func (b *body) chartLabels(segments []manifests.Value, field string) (expression string) {
	path := manifests.Path{field}
	if b.Spec == nil || len(segments) == 0 || !isLabels(path, manifests.AsMap(segments[0])) || slices.ContainsFunc(segments[1:], func(segment manifests.Value) bool {
		loop, isLoop := segment.(*manifests.Each)
		return !isLoop || loop.Body != nil || fmt.Sprint(b.Spec.fields[loop.Of].Type) != stringMap
	}) {
		return ""
	}
	expression = b.labels(manifests.AsMap(segments[0]), manifests.IsSelector(path))
	for _, segment := range segments[1:] {
		more, _ := b.field(segment.(*manifests.Each).Of)
		expression = list(b.Import(labelsPackage)+".Merge(", []string{expression, more}, ")")
	}
	return expression
}

// extend adds the statements that put a segment into a variable, which is a list or a map.
func (b *body) extend(name string, isList bool, segment manifests.Value, expression func(member manifests.Value, key string) string) {
	again := func(value manifests.Value) {
		if isDynamic(value) {
			b.extend(name, isList, value, expression)
		}
		for _, inner := range b.segments(value) {
			b.extend(name, isList, inner, expression)
		}
	}
	switch segment := segment.(type) {
	case *manifests.Choice:
		b.branch(segment, again)
	case *manifests.Each:
		collection, t := b.field(segment.Of)
		_, isStruct := pointee(t).Underlying().(*types.Struct)
		switch {
		case segment.Body != nil:
			b.loop(segment.Of, func() { again(segment.Body) })
		case isStruct:
			b.refuseKey(segment.Of, "the chart mixes it with other fields")
		case isList:
			b.add(fmt.Sprintf("for _, item := range %s {\n%s = append(%[2]s, item)\n}", collection, name))
		default:
			b.add(fmt.Sprintf("for key, value := range %s {\n%s[key] = value\n}", collection, name))
		}
	case manifests.List:
		items := []string{name}
		for _, item := range segment {
			items = append(items, expression(item, ""))
		}
		b.add(name + " = " + list("append(", items, ")"))
	case manifests.Map:
		for _, key := range sortedKeys(segment) {
			value := expression(segment[key], key)
			b.add(name + "[" + b.text(key) + "] = " + value)
		}
	}
}
