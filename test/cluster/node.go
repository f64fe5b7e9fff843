package cluster

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
)

// actAsNode gives no pod an address, so nothing can try to reach one.
func actAsNode(ctx context.Context, admin client.Client) {
	pods := &corev1.PodList{}
	_ = admin.List(ctx, pods, client.MatchingFields{"status.phase": string(corev1.PodPending)})
	for _, pod := range pods.Items {
		if len(pod.Status.Conditions) == 0 && mountVolumes(ctx, admin, &pod) {
			node.SetStatus(&pod)
			_ = admin.Status().Update(ctx, &pod)
		}
	}
}
