package ownership

import (
	"encoding/json"
	"reflect"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A parent has each note twice, and either copy restores the other: kubectl replace drops annotations and keeps
// the status, and a restore from backup does the opposite.

// NotesCondition is the type of the condition whose message holds the notes, as JSON.
func (p Policy) NotesCondition() string { return annotation("notes", p.Manager) }

// ReadNotes returns the notes of this field owner from both places.
func (p Policy) ReadNotes() map[string]string {
	notes := p.NotesInStatus()
	for key, value := range p.Parent.GetAnnotations() {
		if notes[key] != "" || strings.HasPrefix(key, "kubebuilder-ssa/") &&
			(key == p.InventoryAnnotation() || key == p.NamespaceAnnotation() || p.IsAboutRuns(key)) {
			notes[key] = value
		}
	}
	return notes
}

// NotesInStatus returns the copy in the status.
func (p Policy) NotesInStatus() map[string]string {
	notes := map[string]string{}
	conditions, _ := ConditionsOf(p.Parent)
	for _, condition := range conditions {
		if strings.HasPrefix(condition.Type, "kubebuilder-ssa/") && condition.Type == p.NotesCondition() {
			_ = json.Unmarshal([]byte(condition.Message), &notes) // The annotations repair one that was edited.
		}
	}
	return notes
}

// ConditionsOf returns an object's conditions, if its Go type has the standard ones.
func ConditionsOf(obj client.Object) (conditions []metav1.Condition, isStandard bool) {
	value := reflect.ValueOf(obj)
	for _, name := range []string{"Status", "Conditions"} {
		if value = reflect.Indirect(value); value.Kind() != reflect.Struct {
			return nil, false
		}
		if value = value.FieldByName(name); !value.IsValid() {
			return nil, false
		}
	}
	return reflect.TypeAssert[[]metav1.Condition](value)
}

// Condition returns the condition of a type, or the zero value.
func Condition(obj client.Object, conditionType string) metav1.Condition {
	conditions, _ := ConditionsOf(obj)
	return ptr.Deref(meta.FindStatusCondition(conditions, conditionType), metav1.Condition{})
}
