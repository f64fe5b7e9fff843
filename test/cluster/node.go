package cluster

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/applytest/node"
)

const creating = "ContainerCreating"

// actAsNode gives no pod an address, so nothing can try to reach one.
func actAsNode(ctx context.Context, admin client.Client) {
	pods := &corev1.PodList{}
	_ = admin.List(ctx, pods, client.MatchingFields{"status.phase": string(corev1.PodPending)})
	for _, pod := range pods.Items {
		containers := pod.Status.ContainerStatuses
		isCreating := len(containers) > 0 && ptr.Deref(containers[0].State.Waiting, corev1.ContainerStateWaiting{}).Reason == creating
		if len(pod.Status.Conditions) > 0 && !isCreating || !mountVolumes(ctx, admin, &pod) {
			continue
		}
		switch failure := mountFailure(ctx, admin, &pod); {
		case failure == "":
			node.SetStatus(&pod)
			_ = admin.Status().Update(ctx, &pod)
		case !isCreating:
			reportMountFailure(ctx, admin, &pod, failure)
		}
	}
}

// mountFailure returns the kubelet's words for a volume whose ConfigMap does not exist, or nothing.
func mountFailure(ctx context.Context, admin client.Client, pod *corev1.Pod) string {
	for _, volume := range pod.Spec.Volumes {
		source := volume.ConfigMap
		if source == nil || ptr.Deref(source.Optional, false) {
			continue
		}
		if err := admin.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: source.Name}, &corev1.ConfigMap{}); apierrors.IsNotFound(err) {
			return fmt.Sprintf("MountVolume.SetUp failed for volume %q : configmap %q not found", volume.Name, source.Name)
		}
	}
	return ""
}

// reportMountFailure puts the cause into an Event alone, as the kubelet does.
func reportMountFailure(ctx context.Context, admin client.Client, pod *corev1.Pod, message string) {
	_ = admin.Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: pod.Namespace, GenerateName: pod.Name + "."},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Pod", Namespace: pod.Namespace, Name: pod.Name, UID: pod.UID},
		Type:           corev1.EventTypeWarning, Reason: "FailedMount", Message: message,
	})
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse, LastTransitionTime: metav1.Now()}}
	for _, container := range pod.Spec.Containers {
		pod.Status.ContainerStatuses = append(pod.Status.ContainerStatuses, corev1.ContainerStatus{
			Name: container.Name, Image: container.Image, State: corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: creating}},
		})
	}
	_ = admin.Status().Update(ctx, pod)
}
