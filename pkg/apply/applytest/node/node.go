// Package node stands in for a kubelet.
package node

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// These prefixes of an image name decide what becomes of a pod. With any other image it runs, or succeeds if it is a Job's.
const (
	MissingImage  = "missing"  // cannot be pulled
	CrashingImage = "crashing" // exits with an error
	SlowImage     = "slow"     // runs, and is never ready
)

// SetStatus gives a pod the status that it would come to have. A pod with a nodeSelector cannot be scheduled.
func SetStatus(pod *corev1.Pod) {
	status, isJob := &pod.Status, pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
	if len(pod.Spec.NodeSelector) > 0 {
		status.Conditions = []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "0/0 nodes are available",
		}}
		return
	}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	if status.Phase = corev1.PodRunning; isJob {
		status.Phase = corev1.PodSucceeded
	}
	for _, container := range pod.Spec.Containers {
		state := corev1.ContainerStatus{Name: container.Name, Image: container.Image}
		switch has := func(prefix string) bool { return strings.HasPrefix(container.Image, prefix) }; {
		case has(MissingImage):
			status.Phase = corev1.PodPending
			state.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q", container.Image)}
		case has(CrashingImage) && isJob:
			status.Phase, state.State.Terminated = corev1.PodFailed, &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
		case has(CrashingImage):
			state.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off 40s restarting failed container"}
			state.RestartCount, state.LastTerminationState.Terminated = 3, &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
		case has(SlowImage):
			status.Phase, state.State.Running = corev1.PodRunning, &corev1.ContainerStateRunning{}
		case isJob:
			state.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed"}
		default:
			state.Ready, state.State.Running = true, &corev1.ContainerStateRunning{}
		}
		if status.ContainerStatuses = append(status.ContainerStatuses, state); !state.Ready {
			ready.Status = corev1.ConditionFalse
		}
	}
	status.Conditions = []corev1.PodCondition{ready}
}
