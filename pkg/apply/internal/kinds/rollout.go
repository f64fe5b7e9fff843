package kinds

import (
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Rollout is how a workload's pods come to run its template.
type Rollout struct {
	// IsIdle is true if no pod would get a new template, since the workload has none or is paused.
	IsIdle bool
	// IsManual is true if some pods get a new template only when someone deletes them.
	IsManual bool
	// HasOldPods is true while a pod runs an earlier template.
	HasOldPods bool
}

func rolling[T any](rollout func(*T) Rollout) func(client.Object) Rollout {
	return func(obj client.Object) Rollout { return rollout(typedAs[T](obj)) }
}

func deploymentRollout(obj *appsv1.Deployment) Rollout {
	return Rollout{
		IsIdle:     ptr.Deref(obj.Spec.Replicas, 1) == 0 || obj.Spec.Paused,
		HasOldPods: obj.Status.UpdatedReplicas < obj.Status.Replicas,
	}
}

func statefulSetRollout(obj *appsv1.StatefulSet) Rollout {
	strategy := obj.Spec.UpdateStrategy
	hasPartition := strategy.RollingUpdate != nil && ptr.Deref(strategy.RollingUpdate.Partition, 0) > 0
	return Rollout{
		IsIdle:     ptr.Deref(obj.Spec.Replicas, 1) == 0,
		IsManual:   strategy.Type == appsv1.OnDeleteStatefulSetStrategyType || hasPartition,
		HasOldPods: obj.Status.UpdatedReplicas < obj.Status.Replicas,
	}
}

func daemonSetRollout(obj *appsv1.DaemonSet) Rollout {
	return Rollout{
		IsIdle:     obj.Status.DesiredNumberScheduled == 0,
		IsManual:   obj.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType,
		HasOldPods: obj.Status.UpdatedNumberScheduled < obj.Status.DesiredNumberScheduled,
	}
}
