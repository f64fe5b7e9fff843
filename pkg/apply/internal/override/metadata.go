package override

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// acceptMetadata leaves out an entry that is at fault. It would otherwise stop the writes to every child.
func (s *Set) acceptMetadata(sort string, entries map[string]string) map[string]string {
	accepted := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if sort == "labels" && validation.IsValidLabelValue(entries[key]) != nil {
			s.invalidLabels = append(s.invalidLabels, key)
		}
		if err := s.checkEntry(sort, key, entries[key]); err != nil {
			s.refusedMetadata = append(s.refusedMetadata, fmt.Errorf("commonMetadata.%s[%q] %w", sort, key, err))
			continue
		}
		accepted[key] = entries[key]
	}
	return accepted
}

func (s *Set) checkEntry(sort, key, value string) error {
	faults := validation.IsQualifiedName(strings.ToLower(key))
	if sort == "labels" {
		faults = append(validation.IsQualifiedName(key), validation.IsValidLabelValue(value)...)
	}
	if len(faults) > 0 {
		return errors.New("is invalid: " + faults[0])
	}
	labelled := content.Map{"metadata": content.Map{sort: content.Map{key: value}}}
	if err := checkFields(Child{}, nil, labelled, s.allowed); err != nil {
		return fmt.Errorf("is not allowed: %w", err)
	}
	return nil
}

// addMetadata keeps the builder's own entries, which other children may select by. It never reaches into a template,
// where a change would restart the pods, run a Job again, or be refused.
func addMetadata(obj content.Map, sort string, entries map[string]string) {
	for key, value := range entries {
		if content.Field(obj, "metadata", sort, key) == nil {
			_ = unstructured.SetNestedField(obj, value, "metadata", sort, key) // The server names metadata of the wrong shape.
		}
	}
}
