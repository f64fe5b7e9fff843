package kinds

import (
	corev1 "k8s.io/api/core/v1"
)

func init() {
	register("", "PersistentVolumeClaim", Kind{Readiness: judging(claimReadiness)})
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
