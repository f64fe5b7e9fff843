package kinds

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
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

// hasStarted reports whether any container of a pod runs, or ever ran.
func hasStarted(pod *corev1.Pod) bool {
	return pod.Status.Phase != corev1.PodPending || slices.ContainsFunc(containersOf(pod), func(c corev1.ContainerStatus) bool {
		return c.State.Waiting == nil || c.LastTerminationState.Terminated != nil
	})
}

// schedulingGrace covers the wait for a new volume, during which a healthy pod is unschedulable.
const schedulingGrace = 15 * time.Second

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
		case "CrashLoopBackOff":
			last := ptr.Deref(c.LastTerminationState.Terminated, corev1.ContainerStateTerminated{})
			return cause(waiting.Reason, fmt.Sprintf("has a container, %s, that keeps exiting with code %d (%s)", c.Name, last.ExitCode, last.Reason))
		case "CreateContainerConfigError", "CreateContainerError", "RunContainerError":
			return cause(waiting.Reason, "cannot start: "+waiting.Message)
		}
	}
	return Readiness{}
}

// hasPodsToInspect is true for a workload that is not ready, though its controller has seen its spec.
func hasPodsToInspect(in Inspection) bool {
	return in.Readiness.State != Ready && ObservedGeneration(in.Live) >= in.Live.GetGeneration()
}

// inspectPods names the first pod that cannot start.
func inspectPods(ctx context.Context, in Inspection) (Finding, error) {
	readiness, _, err := podsOf(ctx, in)
	return Finding{Readiness: readiness}, err
}

func podsOf(ctx context.Context, in Inspection) (Readiness, []corev1.Pod, error) {
	fields, _ := content.Of(in.Live) // It was decoded from JSON.
	pods, err := listPods(ctx, in.Server, in.Namespace, decode[metav1.LabelSelector](content.AsMap(content.Field(fields, "spec", "selector"))))
	if apierrors.IsForbidden(err) {
		in.Readiness.Words += " (the operator may not list pods, to say why)"
		return in.Readiness, nil, nil
	}
	for _, pod := range pods {
		if cause := whyCannotStart(&pod); cause.State == Failed && pod.DeletionTimestamp == nil {
			if cause.Words = "is not ready: " + cause.Words; in.Readiness.State == Failed {
				cause = failed(in.Readiness.Words + " It " + cause.Words)
			}
			return cause, pods, nil
		}
	}
	return in.Readiness, pods, err
}

// PodTemplate returns a workload's pod template.
func PodTemplate(workload content.Map) *corev1.PodTemplateSpec {
	return decode[corev1.PodTemplateSpec](content.AsMap(content.Field(workload, "spec", "template")))
}
