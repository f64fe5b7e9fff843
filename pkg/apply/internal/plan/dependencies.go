package plan

import (
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// checkDependencies refuses a desired state that refers to a child which could not be written.
// A workload would otherwise roll its pods onto the old configuration, and not again onto the new.
func checkDependencies(in Input, desired *unstructured.Unstructured) error {
	for _, ref := range in.Unwritten {
		if (ref.Namespace == "" || ref.Namespace == desired.GetNamespace()) && mapRefersTo(desired.Object, ref) {
			return fmt.Errorf("waits for %s %s, which is not written yet", ref.Kind, ref.Name)
		}
	}
	return in.WaitsFor
}

// checkChange is checkDependencies for an object that exists. A repair waits for nothing.
func (d *draft) checkChange() error {
	if d.hasFingerprint() && secretValuesMatch(d.desired, d.live) {
		return nil
	}
	return checkDependencies(d.Input, d.desired)
}

var referenceSuffix = regexp.MustCompile(`(KeyRef|Ref|Name)$`)

// mapRefersTo follows the API conventions, by which a reference is a kind beside a name, or a field
// that is named for the kind: secretName, configMapRef.name, persistentVolumeClaim.claimName.
func mapRefersTo(fields content.Map, ref corev1.ObjectReference) bool {
	if fields["kind"] == ref.Kind && fields["name"] == ref.Name {
		return true
	}
	for name, member := range fields {
		if strings.EqualFold(referenceSuffix.ReplaceAllString(name, ""), ref.Kind) && names(member, ref.Name) {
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
		if strings.HasSuffix(strings.ToLower(field), "name") && member == name {
			return true
		}
	}
	return reference == name
}
