// Package ownership decides which objects a parent may write and delete. In doubt, it may do neither.
package ownership

import (
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// Policy says who is writing.
type Policy struct {
	Parent client.Object
	Scheme *runtime.Scheme
	// Manager is the field owner, and MigrateFrom are the sorted names of those that came before it.
	Manager     string
	MigrateFrom []string
}

// Relation is what an object that the parent may write is to it.
type Relation int

const (
	// Controlled objects have a controller reference to the parent.
	Controlled Relation = iota
	// Detached objects were made for the parent, and have lost that reference.
	Detached
)

// MayWrite returns an error for an object that is someone else's.
func (p Policy) MayWrite(obj metav1.Object) (Relation, error) {
	switch controller := metav1.GetControllerOfNoCopy(obj); {
	case metav1.IsControlledBy(obj, p.Parent):
		return Controlled, nil
	case controller != nil:
		return 0, fmt.Errorf("already exists, and is controlled by %s %s", controller.Kind, controller.Name)
	case obj.GetLabels()[ParentLabel] == string(p.Parent.GetUID()) && p.hasApplied(obj):
		return Detached, nil
	}
	return 0, errors.New("already exists, and was not made for this parent")
}

// MayDelete reports whether the parent controls an object that its manager, or an earlier one, has written.
func (p Policy) MayDelete(obj metav1.Object) bool {
	return metav1.IsControlledBy(obj, p.Parent) && (p.hasApplied(obj) ||
		slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Subresource == "" && slices.Contains(p.MigrateFrom, entry.Manager)
		}))
}

func (p Policy) hasApplied(obj metav1.Object) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), managedfields.Applier{Manager: p.Manager}.Wrote)
}
