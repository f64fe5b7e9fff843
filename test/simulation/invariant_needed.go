package simulation

import (
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
)

var _ = addInvariant("The operator deletes nothing that a running pod needs", invariant{
	onWrite: func(w *world, request write) error {
		if request.Method != http.MethodDelete || request.resource != "configmaps" {
			return nil
		}
		for _, pod := range w.pods() {
			isRunning := pod.Status.Phase == corev1.PodRunning && pod.DeletionTimestamp == nil
			if isRunning && pod.Spec.Containers[0].EnvFrom[0].ConfigMapRef.Name == request.name {
				return fmt.Errorf("the pod %s needs it", pod.Name)
			}
		}
		return nil
	},
})
