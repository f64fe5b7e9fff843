package readiness

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// These judge a workload as `kubectl rollout status` does.

func rolledOut(isDone bool, cause string) (State, string) {
	if isDone {
		return Ready, ""
	}
	return InProgress, "is not available yet" + cause
}

func deployment(obj *appsv1.Deployment) (State, string) {
	status, cause := obj.Status, ""
	if status.ObservedGeneration < obj.Generation {
		return rolledOut(false, "")
	}
	if status.UpdatedReplicas >= ptr.Deref(obj.Spec.Replicas, 1) && status.Replicas <= status.UpdatedReplicas &&
		status.AvailableReplicas >= status.UpdatedReplicas {
		return Ready, ""
	}
	for _, c := range status.Conditions {
		if c.Type == appsv1.DeploymentProgressing && c.Reason == "ProgressDeadlineExceeded" {
			return Failed, "has failed: " + c.Message
		} else if c.Type == appsv1.DeploymentReplicaFailure && c.Status == corev1.ConditionTrue ||
			c.Type == appsv1.DeploymentProgressing && c.Status == corev1.ConditionFalse {
			cause = ": " + c.Message
		}
	}
	return rolledOut(false, cause)
}

func statefulSet(obj *appsv1.StatefulSet) (State, string) {
	status, wanted, strategy := obj.Status, ptr.Deref(obj.Spec.Replicas, 1), obj.Spec.UpdateStrategy
	toUpdate := wanted
	if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		toUpdate = 0
	} else if strategy.RollingUpdate != nil {
		toUpdate -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	return rolledOut(status.ObservedGeneration >= obj.Generation && status.AvailableReplicas >= wanted &&
		status.UpdatedReplicas >= toUpdate, "")
}

func daemonSet(obj *appsv1.DaemonSet) (State, string) {
	status := obj.Status
	return rolledOut(status.ObservedGeneration >= obj.Generation && status.NumberAvailable >= status.DesiredNumberScheduled &&
		(status.UpdatedNumberScheduled >= status.DesiredNumberScheduled ||
			obj.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType), "")
}
