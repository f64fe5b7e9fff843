package kinds

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
)

func init() {
	register("", "PersistentVolumeClaim", Kind{Replace: replaceClaim, Readiness: judging(claimReadiness)})
}

func sizeOf(claim content.Map) *resource.Quantity {
	return decode[corev1.PersistentVolumeClaim](claim).Spec.Resources.Requests.Storage()
}

// replaceClaim never gives up the data for another size, which an author who opts in does not expect.
func replaceClaim(_ context.Context, c Child) (metav1.DeletionPropagation, error) {
	if desired, live := sizeOf(c.Desired.Object), sizeOf(c.Stored); desired.Cmp(*live) != 0 {
		return "", failure.Errorf(failure.Invalid, "cannot go from %s to %s, and is not replaced for that, as its data would be lost", live, desired)
	}
	return metav1.DeletePropagationBackground, nil
}

func claimReadiness(claim *corev1.PersistentVolumeClaim) Readiness {
	switch claim.Status.Phase {
	case corev1.ClaimBound:
		return Readiness{}
	case corev1.ClaimLost:
		return failed("has lost its volume")
	}
	return inProgress("is not bound yet")
}
