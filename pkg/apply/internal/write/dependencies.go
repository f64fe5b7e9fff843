package write

import (
	"regexp"
	"strings"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// checkDependencies refuses a desired state that refers to a child which could not be written.
// A workload would otherwise roll its pods onto the old configuration, and not again onto the new.
func (d *draft) checkDependencies() error {
	for _, other := range d.req.Unwritten {
		if (other.Namespace == "" || other.Namespace == d.Namespace) && mapRefersTo(d.Desired.Object, other) {
			return failure.Errorf(failure.Waiting, "waits for %s %s, which is not written yet", other.GVK.Kind, other.Name)
		}
	}
	return d.req.WaitsFor
}

var referenceSuffix = regexp.MustCompile(`(KeyRef|Ref|Name)$`)

// mapRefersTo follows the API conventions, by which a reference is a kind beside a name, or a field
// that is named for the kind: secretName, configMapRef.name, persistentVolumeClaim.claimName.
func mapRefersTo(fields content.Map, ref server.Target) bool {
	if fields["kind"] == ref.GVK.Kind && fields["name"] == ref.Name {
		return true
	}
	for name, member := range fields {
		if strings.EqualFold(referenceSuffix.ReplaceAllString(name, ""), ref.GVK.Kind) && names(member, ref.Name) {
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
