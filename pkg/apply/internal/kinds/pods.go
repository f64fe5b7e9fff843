package kinds

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

// listPods asks the API server, since no cache holds pods.
func listPods(ctx context.Context, srv server.Server, namespace string, selector *metav1.LabelSelector) ([]corev1.Pod, error) {
	matching, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil || selector == nil {
		return nil, nil // The server names the fault when the workload is sent.
	}
	pods := &corev1.PodList{}
	err = srv.List(ctx, pods, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: matching})
	return pods.Items, err
}

func containersOf(pod *corev1.Pod) []corev1.ContainerStatus {
	return slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses)
}

// hasStarted reports whether any container of a pod runs, or ever ran.
func hasStarted(pod *corev1.Pod) bool {
	return pod.Status.Phase != corev1.PodPending || slices.ContainsFunc(containersOf(pod), func(c corev1.ContainerStatus) bool {
		return c.State.Waiting == nil || c.LastTerminationState.Terminated != nil
	})
}
