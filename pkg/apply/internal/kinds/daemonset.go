package kinds

import appsv1 "k8s.io/api/apps/v1"

func daemonSetReadiness(obj *appsv1.DaemonSet) Readiness {
	status := obj.Status
	return rolledOut(status.ObservedGeneration >= obj.Generation && status.NumberAvailable >= status.DesiredNumberScheduled &&
		(status.UpdatedNumberScheduled >= status.DesiredNumberScheduled ||
			obj.Spec.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType), "")
}
