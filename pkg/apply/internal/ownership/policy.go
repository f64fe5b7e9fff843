package ownership

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
)

// Relation says why the parent may write an object.
type Relation int

const (
	// Controlled objects have a controller reference to the parent, or its marks if they can have none.
	Controlled Relation = iota
	// Detached objects were made for the parent, and have lost that reference.
	Detached
	// Orphaned objects were made for another parent. They may be written only if that one is gone.
	Orphaned
	// Offered objects were made by someone who has consented to their adoption.
	Offered
)

// MayWrite returns an error for an object that is someone else's.
func (p Policy) MayWrite(obj metav1.Object) (Relation, error) {
	switch controller := metav1.GetControllerOfNoCopy(obj); {
	case p.controls(obj):
		return Controlled, nil
	case controller != nil && (controller.UID != MadeFor(obj) || !p.isPredecessor(controller) || !p.HasMarks(obj)):
		return 0, fmt.Errorf("already exists, and is controlled by %s %s", controller.Kind, controller.Name)
	case !p.HasMarks(obj) && p.IsOffered(obj):
		return Offered, nil
	case !p.HasMarks(obj):
		return 0, fmt.Errorf("already exists, and was not made for this parent; %s", p.HowToOffer(obj))
	case MadeFor(obj) == p.Parent.GetUID():
		return Detached, nil
	}
	return Orphaned, nil
}

// MayDelete reports whether the parent controls an object that its manager, or an earlier one, has written,
// and that nobody has asked to keep.
func (p Policy) MayDelete(obj metav1.Object) bool {
	return !IsKept(obj) && p.controls(obj) && (p.hasApplied(obj) ||
		slices.ContainsFunc(obj.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Subresource == "" && slices.Contains(p.MigrateFrom, entry.Manager)
		}))
}

// MayPrune is MayDelete for a child that is no longer wanted. One that is retained must also have the PruneAnnotation.
func (p Policy) MayPrune(obj metav1.Object) bool {
	return p.MayDelete(obj) && (!p.IsRetained || obj.GetAnnotations()[PruneAnnotation] == "enabled")
}

// HadReference reports whether our manager gave an object an owner reference, which a restore from backup then dropped.
func (p Policy) HadReference(obj metav1.Object) bool {
	entries, _ := managedfields.Decode(obj.GetManagedFields()) // Without them, nothing shows that it did.
	own, _ := entries.Split(managedfields.Applier{Manager: p.Manager})
	return !managedfields.Within(own, fieldpath.MakePathOrDie("metadata", "ownerReferences")).Empty()
}

// IsKept reports whether an annotation, ours or Helm's, asks that an object is never deleted.
func IsKept(obj metav1.Object) bool {
	if value, isSet := obj.GetAnnotations()[PruneAnnotation]; isSet {
		return value != "enabled"
	}
	return strings.EqualFold(strings.TrimSpace(obj.GetAnnotations()[HelmKeepAnnotation]), "keep")
}

func (p Policy) controls(obj metav1.Object) bool {
	return metav1.IsControlledBy(obj, p.Parent) ||
		(p.Mode == ByLabel || p.IsRetained) && metav1.GetControllerOfNoCopy(obj) == nil && MadeFor(obj) == p.Parent.GetUID() && p.HasMarks(obj)
}

// HowToOffer tells a user how to consent to an object's adoption.
func (p Policy) HowToOffer(obj metav1.Object) string {
	return fmt.Sprintf("to hand it over, annotate it with %s=%s", AdoptAnnotation, p.nameFrom(obj))
}

// IsOffered reports whether an annotation names the parent, or Helm's name a release that the parent succeeds.
func (p Policy) IsOffered(obj metav1.Object) bool {
	return obj.GetAnnotations()[AdoptAnnotation] == p.nameFrom(obj) || p.IsOfRelease(obj)
}

// IsOfRelease reports whether an object is of the Helm release that the parent succeeds. A hook has only its chart's labels.
func (p Policy) IsOfRelease(obj metav1.Object) bool {
	annotations, name, namespace := obj.GetAnnotations(), p.Parent.GetName(), cmp.Or(p.Parent.GetNamespace(), obj.GetNamespace())
	return slices.Contains(p.MigrateFrom, HelmManager) &&
		(annotations[helmReleaseAnnotation] == name && annotations["meta.helm.sh/release-namespace"] == namespace ||
			annotations[helmHookAnnotation] != "" && obj.GetLabels()[InstanceLabel] == name && obj.GetNamespace() == namespace)
}

// ManagerOf returns HelmManager for a program that has Helm built in, such as Flux's helm-controller, and any other name as it is.
// Such a program writes under its own name, and shows by owning one of Helm's annotations.
func ManagerOf(owners managedfields.Entries, manager string) string {
	isHelm := slices.ContainsFunc(owners, func(entry managedfields.Entry) bool {
		owns := func(key string) bool {
			return entry.Fields.Has(fieldpath.MakePathOrDie("metadata", "annotations", key))
		}
		return entry.Manager == manager && (owns(helmReleaseAnnotation) || owns(helmHookAnnotation))
	})
	if isHelm {
		return HelmManager
	}
	return manager
}

// MayOverwrite reports whether a takeover may change values.
func (p Policy) MayOverwrite() bool {
	return p.Parent.GetAnnotations()[TakeoverAnnotation] == "overwrite"
}

// nameFrom returns the parent as Kind/name, with its namespace between them if that is not the object's.
func (p Policy) nameFrom(obj metav1.Object) string {
	gvk, _ := apiutil.GVKForObject(p.Parent, p.Scheme) // A request has looked it up before.
	if obj.GetNamespace() == p.Parent.GetNamespace() {
		return path.Join(gvk.Kind, p.Parent.GetName())
	}
	return path.Join(gvk.Kind, p.Parent.GetNamespace(), p.Parent.GetName())
}

// HasMarks reports whether our manager made an object, or the one that it was restored from.
func (p Policy) HasMarks(obj metav1.Object) bool {
	return MadeFor(obj) != "" && (p.hasApplied(obj) || obj.GetAnnotations()[p.FingerprintAnnotation()] != "")
}

// isPredecessor reports whether a reference is to an earlier object of the parent's kind and name.
func (p Policy) isPredecessor(ref *metav1.OwnerReference) bool {
	gvk, err := apiutil.GVKForObject(p.Parent, p.Scheme)
	return err == nil && ref.Name == p.Parent.GetName() &&
		schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).GroupKind() == gvk.GroupKind()
}

func (p Policy) hasApplied(obj metav1.Object) bool {
	return slices.ContainsFunc(obj.GetManagedFields(), managedfields.Applier{Manager: p.Manager}.Wrote)
}
