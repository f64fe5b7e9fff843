package kinds

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// Reference names a ConfigMap or a Secret that pods use.
type Reference struct {
	Kind, Name string
	IsOptional bool
}

var referenceFields = map[string]string{
	"configMap": "ConfigMap", "configMapRef": "ConfigMap", "configMapKeyRef": "ConfigMap",
	"secret": "Secret", "secretRef": "Secret", "secretKeyRef": "Secret",
}

// ReferencesOf returns the references of the volumes and the environment in a workload, which is given as JSON.
func ReferencesOf(workload []byte) []Reference {
	var fields content.Map
	if json.Unmarshal(workload, &fields) != nil {
		return nil
	}
	return referencesIn(fields)
}

func referencesIn(value content.Value) (references []Reference) {
	fields := content.AsMap(value)
	for _, field := range slices.Sorted(maps.Keys(fields)) {
		target := content.AsMap(fields[field])
		name, _ := cmp.Or(target["name"], target["secretName"]).(string)
		if kind := referenceFields[field]; kind != "" && name != "" {
			references = append(references, Reference{kind, name, target["optional"] == true})
		}
		references = append(references, referencesIn(fields[field])...)
	}
	for _, item := range content.AsList(value) {
		references = append(references, referencesIn(item)...)
	}
	return references
}
