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
)

// value returns the expression for a value of a type. A refusal never shows the value.
func (b *body) value(t types.Type, value manifests.Value, path manifests.Path) string {
	if parameter, ok := value.(*manifests.Parameter); ok {
		return b.parameter(parameter)
	}
	switch t.String() {
	case resourcePackage + ".Quantity":
		if _, err := resource.ParseQuantity(fmt.Sprint(value)); err != nil {
			return b.refuse(path, "it must be a quantity, such as 500m or 1Gi")
		}
		return fmt.Sprintf("%s.MustParse(%q)", b.Import(resourcePackage), fmt.Sprint(value))
	case intstrPackage + ".IntOrString":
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
	} else if strings.ContainsAny(text, placeholders) {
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

func (b *body) mapLiteral(t types.Type, fields manifests.Map, path manifests.Path) string {
	shape := t.Underlying().(*types.Map)
	var entries []string
	for _, key := range sortedKeys(fields) {
		text, isText := fields[key].(string)
		var value string
		if shape.Elem().String() == "string" && (isText || fields[key] == nil) { // the server reads null as empty
			value = b.element(text, valueName(key, text))
		} else {
			value = b.value(shape.Elem(), fields[key], path.With(key))
		}
		name := b.typedText(shape.Key(), key)
		if name == b.text(key) {
			name = b.element(key, lastWords(key)+"Key")
		}
		entries = append(entries, name+": "+value)
	}
	return list(b.typeName(t)+"{", entries, "}")
}

func valueName(key, value string) string {
	const maxLength = 24
	if name := manifests.Camel(value); name != "" && len(name) <= maxLength && !strings.ContainsAny(name[:1], "0123456789") {
		return name + "Value"
	}
	return lastWords(key) + "Value"
}
