package override

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// reference names data that a pod gets to read. Its author may have no right to it.
type reference struct {
	kind, name string
	// keys is empty if all of a Secret is read.
	keys string
}

// referenceIn follows the API conventions, by which a field is named for the kind that it refers to.
func referenceIn(c Child, f field) (reference, bool) {
	if f.hasFreeName(c) {
		return reference{}, false
	}
	if f.name == "claimName" {
		return reference{kind: "PersistentVolumeClaim", name: fmt.Sprint(f.value)}, true
	}
	// The kubelet shows a pull secret to no container. The name within a volume is found with the volume.
	isSecret := strings.Contains(strings.ToLower(f.name), "secret") && f.name != "imagePullSecrets"
	if !isSecret || f.in == "secret" {
		return reference{}, false
	}
	found := reference{kind: "Secret"}
	found.name = fmt.Sprint(content.Or(content.Field(f.value, "name"), content.Or(content.Field(f.value, "secretName"), f.value)))
	if keys := content.Or(content.Field(f.value, "key"), content.Field(f.value, "items")); !content.IsZero(keys) {
		found.keys = fmt.Sprint(keys)
	}
	return found, true
}

// checkReferences lets a patch name the parent's own Secrets and claims, and those that the builder names already.
func checkReferences(c Child, oldFields, newFields []field, allowed Allowance) error {
	var known []reference
	for _, sibling := range c.Siblings {
		if sibling.Namespace == c.Namespace && sibling.GVK.Group == "" {
			known = append(known, reference{kind: sibling.GVK.Kind, name: sibling.Name})
		}
	}
	for _, f := range oldFields {
		if old, isReference := referenceIn(c, f); isReference {
			known = append(known, old)
		}
	}
	for _, f := range newFields {
		used, isReference := referenceIn(c, f)
		whole := reference{kind: used.kind, name: used.name}
		if !isReference || slices.Contains(known, used) || slices.Contains(known, whole) {
			continue
		}
		required := Volumes
		if used.kind == "Secret" {
			required = Secrets
		}
		if !allowed.Has(required) {
			return fmt.Errorf("at %s it names a %s that is not the parent's, %s", f.path, used.kind, allowed.explain(required))
		}
	}
	return nil
}
