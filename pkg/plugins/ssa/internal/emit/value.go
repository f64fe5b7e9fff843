package emit

import (
	"encoding/base64"
	"fmt"
	"go/types"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/plugins/ssa/internal/manifests"
)

const (
	resourcePackage = "k8s.io/apimachinery/pkg/api/resource"
	intstrPackage   = "k8s.io/apimachinery/pkg/util/intstr"
	runtimePackage  = "k8s.io/apimachinery/pkg/runtime"
	clientPackage   = "sigs.k8s.io/controller-runtime/pkg/client"
)

// value returns the expression for a value of a type. A refusal never shows the value.
func (b *body) value(t types.Type, value manifests.Value, path manifests.Path) string {
	if expression := b.fromSpec(t, value); expression != "" {
		return expression
	}
	switch t.String() {
	case quantityType:
		if _, err := resource.ParseQuantity(fmt.Sprint(value)); err != nil {
			return b.refuse(path, "it must be a quantity, such as 500m or 1Gi")
		}
		return fmt.Sprintf("%s.MustParse(%q)", b.Import(resourcePackage), fmt.Sprint(value))
	case intOrStringType:
		if text, ok := value.(string); ok {
			return b.Import(intstrPackage) + ".FromString(" + b.text(text) + ")"
		}
		return b.Import(intstrPackage) + ".FromInt32(" + b.value(types.Typ[types.Int32], value, path) + ")"
	}

	fields, isMap := value.(manifests.Map)
	switch shape := t.Underlying().(type) {
	case *types.Basic:
		return b.scalar(t, value, path)
	case *types.Slice:
		if isBytes(shape) {
			return b.bytes(value, path)
		}
	case *types.Map:
		if !isMap {
			return b.refuse(path, "it must be a map")
		} else if t.String() == stringMap && isLabels(path, fields) {
			return b.labels(fields, manifests.IsSelector(path))
		}
		return b.mapLiteral(t, fields, path)
	case *types.Struct:
		if isMap && len(fields)+shape.NumFields() == 0 { // a choice that has no settings
			return b.typeName(t) + "{}"
		}
	case *types.Pointer:
		if config, ok := shape.Elem().(*types.Named); ok && strings.HasSuffix(config.Obj().Name(), configSuffix) {
			if !isMap {
				return b.refuse(path, "it must be a map")
			}
			return b.config(config, fields, path)
		}
	}
	b.isUntyped = true
	return ""
}

// fromSpec returns nothing unless all of a value is read from the spec.
func (b *body) fromSpec(t types.Type, value manifests.Value) string {
	if reference, isWhole := b.set.Terms.Of(manifests.TextAt(value)).(*manifests.Reference); isWhole {
		value = reference
	}
	switch value := value.(type) {
	case *manifests.Parameter:
		return b.parameter(value)
	case *manifests.Reference:
		return b.converted(value, t)
	case *manifests.Choice:
		if isBoolean(value) && t.Underlying().String() == "bool" {
			return b.boolean(value)
		}
	case manifests.Map:
		if key := manifests.CopyIn(value); key != nil {
			return b.copied(key, t)
		}
	case string:
		if !isText(t) && t.String() != intOrStringType && b.refuseKeysIn(value, "the chart makes text of it for a field that is not text") {
			return "nil"
		}
	}
	return ""
}

func (b *body) parameter(p *manifests.Parameter) string {
	field := b.parent() + ".Spec." + p.GoName()
	if p.Image == "" {
		return fmt.Sprintf("%s.Deref(%s, %d)", b.Import("k8s.io/utils/ptr"), field, p.Replicas)
	}
	return fmt.Sprintf("%s.Or(%s, %s)", b.Import("cmp"), field, b.constant(p.Image, "Default"+p.GoName()))
}

func (b *body) scalar(t types.Type, value manifests.Value, path manifests.Path) string {
	switch basic := t.Underlying().(*types.Basic); basic.Kind() {
	case types.String:
		text, ok := value.(string)
		if !ok {
			return b.refuse(path, "it must be text; put it in quotes")
		}
		b.fieldName = path.Field(0)
		return b.typedText(t, text)
	case types.Bool:
		if _, ok := value.(bool); !ok {
			return b.refuse(path, "it must be true or false, without quotes")
		}
		return fmt.Sprint(value)
	case types.Int32, types.Int64:
		number, ok := value.(int64)
		if !ok || basic.Kind() == types.Int32 && (number < math.MinInt32 || number > math.MaxInt32) {
			return b.refuse(path, "it must be a whole number that fits an %s, without quotes", basic)
		} else if number > 0 && (path.Field(0) == "mode" || path.Field(0) == "defaultMode") {
			return fmt.Sprintf("%O", number)
		}
		return fmt.Sprint(number)
	}
	b.isUntyped = true
	return ""
}

func (b *body) typedText(t types.Type, text string) string {
	named, isNamed := t.(*types.Named)
	if !isNamed {
		return b.text(text)
	} else if c := b.library.constant(named, text); c != nil {
		return b.Import(c.Pkg().Path()) + "." + c.Name()
	} else if strings.ContainsFunc(text, manifests.IsPlaceholder) {
		return b.typeName(t) + "(" + b.text(text) + ")"
	}
	return b.text(text)
}

func isBytes(t types.Type) bool { return t.String() == "[]byte" || t.String() == "[]uint8" }

func (b *body) bytes(value manifests.Value, path manifests.Path) string {
	text, isText := value.(string)
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil || !isText {
		return b.refuse(path, "it must be base64")
	}
	return "[]byte(" + strconv.Quote(string(data)) + ")"
}

func (b *body) items(t types.Type, value manifests.Value, path manifests.Path) (items []string) {
	if _, ok := value.(manifests.List); !ok {
		return []string{b.refuse(path, "it must be a list")}
	}
	for i, item := range manifests.AsList(value) {
		items = append(items, b.value(t, item, path.With(strconv.Itoa(i))))
	}
	return items
}

// mapLiteral is for a map that a setter takes whole.
func (b *body) mapLiteral(t types.Type, fields manifests.Map, path manifests.Path) string {
	shape, segments := t.Underlying().(*types.Map), b.segments(fields)
	element := func(value manifests.Value, key string) string {
		if value == nil && isText(shape.Elem()) { // The server reads null as empty.
			value = ""
		}
		return b.value(shape.Elem(), value, path.With(key))
	}
	var entries []string
	if len(segments) > 0 && !isDynamic(segments[0]) {
		first := manifests.AsMap(segments[0])
		for _, key := range sortedKeys(first) {
			entries = append(entries, b.typedText(shape.Key(), key)+": "+element(first[key], key))
		}
		segments = segments[1:]
	}
	literal := list(b.typeName(t)+"{", entries, "}")
	if len(segments) == 0 {
		return literal
	}
	name := b.local(goName(path.Field(0)), literal)
	for _, segment := range segments {
		b.extend(name, false, segment, element)
	}
	return name
}
