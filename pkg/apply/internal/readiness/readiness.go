// Package readiness tells from an object alone whether it has reached its desired state.
package readiness

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// WaitingFor says what a child is waiting for, or nothing. It judges a workload as `kubectl rollout status`
// does, and leaves counts out, so that the parent's status is not written again for each pod.
func WaitingFor(obj client.Object) string {
	if obj.GetDeletionTimestamp() != nil {
		return "is being deleted"
	}
	done, cause := true, ""
	switch obj := obj.(type) {
	case *appsv1.Deployment:
		status := obj.Status
		done = status.ObservedGeneration >= obj.Generation && status.UpdatedReplicas >= ptr.Deref(obj.Spec.Replicas, 1) &&
			status.Replicas <= status.UpdatedReplicas && status.AvailableReplicas >= status.UpdatedReplicas
		for _, condition := range status.Conditions {
			failing := condition.Type == appsv1.DeploymentReplicaFailure && condition.Status == corev1.ConditionTrue ||
				condition.Type == appsv1.DeploymentProgressing && condition.Status == corev1.ConditionFalse
			if failing && status.ObservedGeneration >= obj.Generation {
				cause = ": " + condition.Message
			}
		}
	case *appsv1.StatefulSet:
		status, wanted, strategy := obj.Status, ptr.Deref(obj.Spec.Replicas, 1), obj.Spec.UpdateStrategy
		toUpdate := wanted
		if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
			toUpdate = 0
		} else if strategy.RollingUpdate != nil {
			toUpdate -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
		}
		done = status.ObservedGeneration >= obj.Generation && status.AvailableReplicas >= wanted &&
			status.UpdatedReplicas >= toUpdate
	case *appsv1.DaemonSet:
		status := obj.Status
		done = status.ObservedGeneration >= obj.Generation && status.NumberAvailable >= status.DesiredNumberScheduled &&
			(status.UpdatedNumberScheduled >= status.DesiredNumberScheduled ||
				obj.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType)
	}
	if done {
		return ""
	}
	return "is not available yet" + cause
}
