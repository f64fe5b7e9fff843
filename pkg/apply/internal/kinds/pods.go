package kinds

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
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

// readyCondition returns the zero value for a pod that has none.
func readyCondition(pod *corev1.Pod) corev1.PodCondition {
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodReady {
			return c
		}
	}
	return corev1.PodCondition{}
}

// IsPodReady is false for a pod that is being deleted.
func IsPodReady(pod *corev1.Pod) bool {
	return readyCondition(pod).Status == corev1.ConditionTrue && pod.DeletionTimestamp == nil
}

// hasStarted reports whether any container of a pod runs, or ever ran.
func hasStarted(pod *corev1.Pod) bool {
	return pod.Status.Phase != corev1.PodPending || slices.ContainsFunc(containersOf(pod), func(c corev1.ContainerStatus) bool {
		return c.State.Waiting == nil || c.LastTerminationState.Terminated != nil
	})
}

// schedulingGrace covers the wait for a new volume, during which a healthy pod is unschedulable.
const schedulingGrace = 15 * time.Second

// CrashLoop is the reason for a container that keeps exiting.
const CrashLoop = "CrashLoopBackOff"

// whyCannotStart returns the zero value for a pod that runs, or is on its way.
// The message leaves out what changes with each try, so that the parent's status is not written again for that.
func whyCannotStart(pod *corev1.Pod) Readiness {
	cause := func(reason, words string) Readiness {
		return Readiness{State: Failed, Reason: reason, Words: "Pod " + pod.Name + " " + words}
	}
	for _, c := range pod.Status.Conditions {
		if c.Type == corev1.PodScheduled && c.Reason == corev1.PodReasonUnschedulable && time.Since(c.LastTransitionTime.Time) > schedulingGrace {
			return cause(c.Reason, "cannot be scheduled: "+c.Message)
		}
	}
	for _, c := range containersOf(pod) {
		switch waiting := ptr.Deref(c.State.Waiting, corev1.ContainerStateWaiting{}); waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull":
			return cause("ImagePullBackOff", fmt.Sprintf("cannot pull the image %q", c.Image))
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			return cause(waiting.Reason, "cannot start: "+waiting.Message)
		}
		if exit := crashOf(pod, c); exit != nil {
			return cause(CrashLoop, fmt.Sprintf("has a container, %s, that keeps exiting with code %d (%s)", c.Name, exit.ExitCode, exit.Reason))
		}
	}
	return Readiness{}
}

const (
	// crashMargin is how much longer than last time a container must run for a crash loop to count as over.
	crashMargin = 10 * time.Second
	// longRun is a run whose end is no part of a loop. The kubelet resets its back-off after the same time.
	longRun = 10 * time.Minute
)

// crashOf returns the last exit of a container that is in a crash loop, or nil.
// The kubelet names only one phase of that loop. In the others the container runs for a moment, or has just exited.
func crashOf(pod *corev1.Pod, c corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	last := ptr.Deref(c.LastTerminationState.Terminated, corev1.ContainerStateTerminated{})
	lastRun := last.FinishedAt.Sub(last.StartedAt.Time)
	switch state := c.State; {
	case state.Waiting != nil && state.Waiting.Reason == CrashLoop:
		return &last
	case c.LastTerminationState.Terminated == nil || lastRun > longRun:
	case state.Terminated != nil:
		// A Job's container and an init container are meant to end. The latter then counts as ready.
		if state.Terminated.ExitCode != 0 || pod.Spec.RestartPolicy == corev1.RestartPolicyAlways && !c.Ready {
			return state.Terminated
		}
	case state.Running != nil && c.RestartCount > 1:
		proof := crashMargin
		if !c.Ready {
			proof += lastRun
		}
		if time.Since(state.Running.StartedAt.Time) < proof {
			return &last
		}
	}
	return nil
}

// PodTemplate returns a workload's pod template.
func PodTemplate(workload content.Map) *corev1.PodTemplateSpec {
	return decode[corev1.PodTemplateSpec](content.AsMap(content.Field(workload, "spec", "template")))
}
