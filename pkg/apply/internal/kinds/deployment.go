package kinds

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

func deploymentReadiness(obj *appsv1.Deployment) Readiness {
	status, cause := obj.Status, ""
	if status.ObservedGeneration < obj.Generation {
		return rolledOut(false, "")
	}
	if status.UpdatedReplicas >= ptr.Deref(obj.Spec.Replicas, 1) && status.Replicas <= status.UpdatedReplicas &&
		status.AvailableReplicas >= status.UpdatedReplicas {
		return Readiness{}
	}
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded" {
			return failed("has failed: " + c.Message)
		} else if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue ||
			c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse {
			cause = ": " + c.Message
		}
	}
	return rolledOut(false, cause)
}
