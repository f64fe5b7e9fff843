package existing

import (
	"fmt"
	"go/types"
	"log/slog"
	"slices"

	"github.com/spf13/afero"

	"github.com/kubebuilderssa/kubebuilder-ssa/internal/project"
)

// RecordField declares the field of a status in which the writer keeps the parent's record.
const RecordField = `	// applyRecords is what each controller keeps for its later reconciles and builds, such as the children that it has made.
	// +optional
	ApplyRecords map[string]runtime.RawExtension ` + "`json:\"applyRecords,omitempty\"`\n"

// HasRecordField reports whether a kind's status has that field.
func HasRecordField(kind project.Kind) bool {
	return statusField(kind, "ApplyRecords") != nil
}

func statusField(kind project.Kind, name string) types.Object {
	status, _, _ := types.LookupFieldOrMethod(kind.Type.Type(), true, kind.Type.Pkg(), "Status")
	if status == nil {
		return nil
	}
	field, _, _ := types.LookupFieldOrMethod(status.Type(), true, kind.Type.Pkg(), name)
	return field
}

// RecordAdvice says how to add the field, and what it is for.
func RecordAdvice(kind string) string {
	return fmt.Sprintf("The status of %s has no field for the operator's record. The operator works without one, but after a restart "+
		"it cannot prune a kind of child that it no longer builds, or tell whether its build is new. "+
		"Add this to the status, with the import k8s.io/apimachinery/pkg/runtime. "+
		"Then run `make generate manifests`, and install the CRD before the operator:\n\n%s", kind, RecordField)
}

// AdviseOnRecords names the kinds whose controllers use the writer, and that lack the field.
func AdviseOnRecords(files afero.Fs, kinds []project.Kind) {
	controllers, _ := project.Controllers(files) // The command has read the project before.
	for _, kind := range kinds {
		hasWriter := slices.ContainsFunc(controllers, func(c project.Controller) bool {
			setup, err := c.ReadSetup(files)
			return err == nil && c.UsesApply && setup.Kind == kind.Kind
		})
		if hasWriter && kind.Configuration.HasConditions && !HasRecordField(kind) {
			slog.Warn(RecordAdvice(kind.Kind))
		}
	}
}
