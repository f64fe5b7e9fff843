package apply

import (
	"encoding/json"
	"fmt"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/typed"
)

// WithDefaults returns a spec with defaults for what it does not set, as Helm merges values:
// maps and structs are merged key by key, and a list is replaced whole. An empty map counts as not set.
// A null inside a field that takes any JSON removes the default.
func WithDefaults[Spec any](spec, defaults Spec) Spec {
	if err := typed.Default(&spec, &defaults); err != nil {
		panic(fmt.Errorf("apply: cannot merge the defaults of %T: %w", spec, err))
	}
	return spec
}

// YAML returns a part of a spec as Helm's toYaml does. It panics for a value that has no JSON form.
func YAML[Value any](value Value) string {
	data, err := yaml.JSONToYAML([]byte(JSON(value)))
	if err != nil {
		panic(err)
	}
	return strings.TrimSuffix(string(data), "\n")
}

// JSON returns a part of a spec as Helm's toJson does, with sorted keys. It panics for a value that has no JSON form.
func JSON[Value any](value Value) string {
	var decoded content.Value
	data, err := json.Marshal(value)
	if err == nil {
		err = utiljson.Unmarshal(data, &decoded)
	}
	if err != nil {
		panic(err)
	}
	data, _ = json.Marshal(decoded) // This cannot fail for what was just decoded.
	return string(data)
}

// Indent fits a text into a line of another: it indents each line but the first, and drops the last line break.
func Indent(text string, spaces int) string {
	return strings.ReplaceAll(strings.TrimSuffix(text, "\n"), "\n", "\n"+strings.Repeat(" ", spaces))
}

// Entry returns the value at a path inside a part of a spec, such as a port in a configuration that takes any key.
// It returns zero if there is none, or if that has no such form. It panics for a part that has no JSON form.
func Entry[Result string | int64 | bool, Part any](part Part, path ...string) (result Result) {
	value := entryOf(part, path)
	if text, isText := any(&result).(*string); isText && value != nil {
		*text = fmt.Sprint(value)
		return result
	}
	_ = json.Unmarshal(fmt.Append(nil, value), &result) // A chart takes "80" for a number too.
	return result
}

// HasEntry reports whether a template's if would take the value at such a path for true.
func HasEntry[Part any](part Part, path ...string) bool { return !content.IsZero(entryOf(part, path)) }

func entryOf[Part any](part Part, path []string) content.Value {
	var decoded content.Value
	_ = utiljson.Unmarshal([]byte(JSON(part)), &decoded) // It has just been encoded.
	return content.Field(decoded, path...)
}
