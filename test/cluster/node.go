package cluster

import (
	"context"
	"io"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// StartWorkloads runs the controllers of StatefulSets and Jobs, and the garbage collector, until stop is called.
// In place of a node, it has each claim bound, each Job's pod succeed, and each other pod run.
func (c *Cluster) StartWorkloads(log io.Writer) (stop func(), err error) {
	admin, err := client.New(c.Admin, client.Options{})
	if err != nil {
		return nil, err
	}
	stopControllers, err := c.StartGarbageCollector(log, "statefulset", "job", "ttl-after-finished", "pvc-protection")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	go wait.UntilWithContext(ctx, func(ctx context.Context) { actAsNode(ctx, admin) }, 200*time.Millisecond)
	return func() {
		cancel()
		stopControllers()
	}, nil
}

// actAsNode drops errors, since its next call tries again.
func actAsNode(ctx context.Context, admin client.Client) {
	claims, pods := &corev1.PersistentVolumeClaimList{}, &corev1.PodList{}
	_, _ = admin.List(ctx, claims), admin.List(ctx, pods, client.MatchingFields{"status.phase": string(corev1.PodPending)})
	for _, claim := range claims.Items {
		if claim.Status.Phase != corev1.ClaimBound {
			claim.Status.Phase, claim.Status.Capacity = corev1.ClaimBound, claim.Spec.Resources.Requests
			_ = admin.Status().Update(ctx, &claim)
		}
	}
	for _, pod := range pods.Items {
		if pod.Status.Phase = corev1.PodSucceeded; pod.Spec.RestartPolicy == corev1.RestartPolicyAlways {
			pod.Status.Phase = corev1.PodRunning
			pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
		}
		_ = admin.Status().Update(ctx, &pod)
	}
}
