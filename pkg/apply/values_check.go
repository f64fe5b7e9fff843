package apply

import (
	"fmt"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// CheckNoTemplate returns an error of [ReasonInvalid] if any text in a field of a spec has {{. Helm would run that as a template,
// and builders copy it. It is for maps and Kubernetes structs, in which a CRD cannot look.
func CheckNoTemplate[Part any](field string, part Part) error {
	// JSON has no two opening braces in a row, but inside a text.
	if strings.Contains(JSON(part), "{{") {
		return invalidSpec("%s cannot have a template: the chart would run it, and the operator does not", field)
	}
	return nil
}

// CheckEntry returns an error of [ReasonInvalid] unless what [Entry] reads is absent, or has that type. Any value counts as a string
// but null. It is for a field that takes any JSON, for whose entries a CRD has no types.
func CheckEntry[Type string | int64 | bool, Part any](field string, part Part, path ...string) error {
	value := entryOf(part, nil)
	if value == nil {
		return nil
	}
	for _, name := range path {
		entries, isMap := value.(content.Map)
		if !isMap {
			return invalidSpec("%s must be a map: the operator reads %s from it", field, name)
		}
		var exists bool
		if value, exists = entries[name]; !exists {
			return nil
		}
		field += "." + name
	}

	_, hasType := value.(Type)
	_, takesAnyValue := any(new(Type)).(*string)
	switch {
	case value == nil:
		return invalidSpec("%s cannot be null: the operator reads it", field)
	case !hasType && !takesAnyValue:
		return invalidSpec("%s must be of the type %T, without quotes", field, *new(Type))
	}
	return nil
}

func invalidSpec(format string, args ...any) error {
	return &Error{Reason: ReasonInvalid, Err: fmt.Errorf(format, args...)}
}
