package kinds

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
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

// RefersTo reports whether the desired state of one object names another, or lies in it.
func RefersTo(from server.Target, desired content.Map, to server.Target) bool {
	if to.GVK.GroupKind() == (schema.GroupKind{Kind: "Namespace"}) && to.Name == from.Namespace {
		return true
	}
	return (to.Namespace == "" || to.Namespace == from.Namespace) && mapRefersTo(desired, to)
}

var referenceSuffix = regexp.MustCompile(`(KeyRef|Ref|Name)$`)

// mapRefersTo follows the API conventions, by which a reference is a kind beside a name, or a field
// that is named for the kind: secretName, configMapRef.name, persistentVolumeClaim.claimName.
func mapRefersTo(fields content.Map, ref server.Target) bool {
	if fields["kind"] == ref.GVK.Kind && fields["name"] == ref.Name {
		return true
	}
	for name, member := range fields {
		if names(member, ref.Name) && strings.EqualFold(referenceSuffix.ReplaceAllString(name, ""), ref.GVK.Kind) {
			return true
		}
		for _, nested := range append(content.List{member}, content.AsList(member)...) {
			if name != "metadata" && mapRefersTo(content.AsMap(nested), ref) {
				return true
			}
		}
	}
	return false
}

func names(reference content.Value, name string) bool {
	for field, member := range content.AsMap(reference) {
		if member == name && strings.HasSuffix(strings.ToLower(field), "name") {
			return true
		}
	}
	return reference == name
}
