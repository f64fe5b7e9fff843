package kinds

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/managedfields"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

var sizePath = fieldpath.MakePathOrDie("spec", "resources", "requests", "storage")

func sizeOf(claim content.Map) *resource.Quantity {
	return decode[corev1.PersistentVolumeClaim](claim).Spec.Resources.Requests.Storage()
}

// keepLargerSize leaves a size that someone else has raised, such as an autoresizer, or an earlier parent.
// It refuses a smaller size in the place of our own.
func keepLargerSize(_ context.Context, c Draft) error {
	desired, live := sizeOf(c.Desired.Object), decode[corev1.PersistentVolumeClaim](c.Stored)
	if desired.IsZero() || desired.Cmp(*live.Spec.Resources.Requests.Storage()) >= 0 {
		return nil
	}
	isOurs := c.Owners.Owns(c.Us(), sizePath) && (!c.Policy.Mode.IsChild() || ownership.MadeFor(live) == c.Policy.Parent.GetUID())
	switch capacity := live.Status.Capacity.Storage(); {
	case !isOurs || capacity.IsZero():
	case desired.Cmp(*capacity) < 0:
		return failure.Errorf(failure.Invalid, "cannot shrink from %s to %s", capacity, desired)
	case desired.Cmp(*capacity) == 0:
		return failure.Errorf(failure.Invalid, "cannot lower its request from %s to %s; %s", live.Spec.Resources.Requests.Storage(), desired, howToLower(capacity))
	default: // The volume has not grown yet, so the server may let a mistyped size be corrected.
		return nil
	}
	if !slices.ContainsFunc(c.Owners.OtherManagers(c.Us(), sizePath), func(other string) bool {
		return !slices.Contains(c.Policy.MigrateFrom, other) && !slices.Contains(c.Policy.MigrateFrom, ownership.ManagerOf(c.StoredOwners, other))
	}) {
		c.Owners = c.Owners.Share(c.Handover(), fieldpath.NewSet(sizePath))
	}
	for depth := len(sizePath); depth == len(sizePath) || depth > 0 && content.IsZero(content.At(c.Desired.Object, sizePath[:depth])); depth-- {
		c.Desired.Object = content.Without(c.Desired.Object, sizePath[:depth])
	}
	return nil
}

func howToLower(capacity *resource.Quantity) string {
	return "Kubernetes allows that from 1.32 on, and only to a size above the volume's " + capacity.String()
}

// replaceClaim never gives up the data for another size, which an author who opts in does not expect.
func replaceClaim(_ context.Context, c Draft) (metav1.DeletionPropagation, error) {
	if desired, live := sizeOf(c.Stated.Object), sizeOf(c.Stored); desired.Cmp(*live) != 0 {
		return "", failure.Errorf(failure.Invalid, "cannot go from %s to %s, and is not replaced for that, as its data would be lost", live, desired)
	}
	return metav1.DeletePropagationBackground, nil
}

func claimReadiness(claim *corev1.PersistentVolumeClaim) Readiness {
	switch size := claim.Spec.Resources.Requests.Storage(); {
	case claim.Status.Phase == corev1.ClaimLost:
		return failed("has lost its volume")
	case claim.Status.Phase != corev1.ClaimBound:
		return inProgress("is not bound yet")
	case resizeError(claim) != "":
		return Readiness{State: Failed, Reason: VolumeResizeFailed, Words: "cannot grow to " + size.String() + ": " + resizeError(claim)}
	case claim.Status.Capacity != nil && !hasGrownTo(claim, *size):
		return inProgress("has not grown to " + size.String() + " yet")
	}
	return Readiness{}
}

// VolumeResizeFailed is the reason for a volume that does not get its size.
const VolumeResizeFailed = "VolumeResizeFailed"

// claimCondition returns nil unless the condition is True.
func claimCondition(claim *corev1.PersistentVolumeClaim, wanted corev1.PersistentVolumeClaimConditionType) *corev1.PersistentVolumeClaimCondition {
	for _, c := range claim.Status.Conditions {
		if c.Type == wanted && c.Status == corev1.ConditionTrue {
			return &c
		}
	}
	return nil
}

// resizeError returns what the storage driver says of a volume that it fails to grow, or nothing.
func resizeError(claim *corev1.PersistentVolumeClaim) string {
	if claim.Status.Capacity.Storage().Cmp(*claim.Spec.Resources.Requests.Storage()) >= 0 {
		return ""
	}
	c := cmp.Or(claimCondition(claim, corev1.PersistentVolumeClaimControllerResizeError), claimCondition(claim, corev1.PersistentVolumeClaimNodeResizeError))
	if c == nil {
		return ""
	}
	return strings.TrimSuffix(string(c.Type)+": "+c.Message, ": ")
}

// hasGrownTo is also true if only the file system has yet to grow, which may take a pod's restart.
func hasGrownTo(claim *corev1.PersistentVolumeClaim, size resource.Quantity) bool {
	isPending := claimCondition(claim, corev1.PersistentVolumeClaimFileSystemResizePending) != nil
	return claim.Status.Capacity.Storage().Cmp(size) >= 0 || claim.Spec.Resources.Requests.Storage().Cmp(size) >= 0 && isPending
}

// inspectClaim finds the waits that hold nothing back: for a size that is not ours, and for a first pod.
func inspectClaim(ctx context.Context, in Inspection) (Finding, error) {
	readiness, err := inspectedClaimReadiness(ctx, in)
	return Finding{Readiness: readiness}, err
}

func isInProgress(in Inspection) bool { return in.Readiness.State == InProgress }

func inspectedClaimReadiness(ctx context.Context, in Inspection) (Readiness, error) {
	claim := typedAs[corev1.PersistentVolumeClaim](in.Live)
	if claim.Status.Phase == corev1.ClaimBound {
		owners, err := managedfields.Decode(claim.ManagedFields)
		if len(owners) > 0 && !owners.Owns(managedfields.Applier{Manager: in.Manager}, sizePath) {
			return Readiness{}, err
		}
		return in.Readiness, err
	}
	className := ptr.Deref(claim.Spec.StorageClassName, "")
	if className == "" || claim.Spec.VolumeName != "" || claim.Annotations["volume.kubernetes.io/storage-provisioner"] != "" {
		return in.Readiness, nil
	}
	class, err := in.Server.Get(ctx, server.Target{GVK: storagev1.SchemeGroupVersion.WithKind("StorageClass"), NamespacedName: client.ObjectKey{Name: className}})
	switch {
	case apierrors.IsForbidden(err):
		return Readiness{Words: "seems to wait for its first pod (the operator may not get storageclasses, to be sure)"}, nil
	case class == nil:
		return inProgress(fmt.Sprintf("is not bound, as there is no StorageClass %q", className)), err
	case ptr.Deref(typedAs[storagev1.StorageClass](class).VolumeBindingMode, "") == storagev1.VolumeBindingWaitForFirstConsumer:
		return Readiness{Words: "is bound once a pod uses it"}, nil
	}
	return in.Readiness, nil
}
