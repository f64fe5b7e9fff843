// Package node stands in for a kubelet.
package node

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
)

// These prefixes of an image name decide what becomes of a pod. With any other image it runs, or succeeds if it is a Job's.
const (
	MissingImage  = "missing"  // cannot be pulled
	CrashingImage = "crashing" // exits with an error
	SlowImage     = "slow"     // runs, and is never ready
	DeafImage     = "deaf"     // runs and never listens, which only a readiness probe shows
)

// SetStatus gives a pod the status that it would come to have. A pod with a nodeSelector cannot be scheduled.
func SetStatus(pod *corev1.Pod) {
	if len(pod.Spec.NodeSelector) > 0 {
		pod.Status = corev1.PodStatus{Phase: corev1.PodPending, Conditions: []corev1.PodCondition{{
			Type: corev1.PodScheduled, Status: corev1.ConditionFalse, Reason: corev1.PodReasonUnschedulable, Message: "0/0 nodes are available",
		}}}
		return
	}
	isJob := pod.Spec.RestartPolicy == corev1.RestartPolicyNever || pod.Spec.RestartPolicy == corev1.RestartPolicyOnFailure
	status := corev1.PodStatus{Phase: corev1.PodRunning}
	if isJob {
		status.Phase = corev1.PodSucceeded
	}
	ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}
	isInitialized := true
	for _, container := range pod.Spec.InitContainers {
		state := initStatusOf(container)
		isInitialized = isInitialized && state.Ready
		status.InitContainerStatuses = append(status.InitContainerStatuses, state)
	}
	for _, container := range pod.Spec.Containers {
		state, phase := statusOf(container, isJob)
		if !isInitialized {
			state = corev1.ContainerStatus{Name: container.Name, Image: container.Image}
			state.State.Waiting, phase = &corev1.ContainerStateWaiting{Reason: "PodInitializing"}, corev1.PodPending
		}
		if phase != "" {
			status.Phase = phase
		}
		if !state.Ready {
			ready.Status = corev1.ConditionFalse
		}
		status.ContainerStatuses = append(status.ContainerStatuses, state)
	}
	status.Conditions = []corev1.PodCondition{ready}
	pod.Status = status
}

// initStatusOf has an init container complete, unless it is a sidecar or its image fails.
func initStatusOf(container corev1.Container) corev1.ContainerStatus {
	status, _ := statusOf(container, false)
	if status.Ready && container.RestartPolicy == nil {
		status.State = corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{Reason: "Completed"}}
	}
	return status
}

// statusOf also returns the phase of the pod, if this container decides that.
func statusOf(container corev1.Container, isJob bool) (status corev1.ContainerStatus, phase corev1.PodPhase) {
	status = corev1.ContainerStatus{Name: container.Name, Image: container.Image}
	crash := &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error"}
	running := &corev1.ContainerStateRunning{StartedAt: metav1.Now()}
	has := func(prefix string) bool { return strings.HasPrefix(container.Image, prefix) }
	switch {
	case has(MissingImage):
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "ImagePullBackOff", Message: fmt.Sprintf("Back-off pulling image %q", container.Image)}
		return status, corev1.PodPending
	case has(CrashingImage) && isJob:
		status.State.Terminated = crash
		return status, corev1.PodFailed
	case has(CrashingImage):
		status.State.Waiting = &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff", Message: "back-off 40s restarting failed container"}
		status.RestartCount, status.LastTerminationState.Terminated = 3, crash
	case has(SlowImage), has(DeafImage) && container.ReadinessProbe != nil:
		status.State.Running, status.Started = running, ptr.To(true)
		return status, corev1.PodRunning
	case isJob:
		status.State.Terminated = &corev1.ContainerStateTerminated{Reason: "Completed"}
	default:
		status.State.Running, status.Started, status.Ready = running, ptr.To(true), true
	}
	return status, ""
}
