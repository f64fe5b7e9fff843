package kinds

import (
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
)

// hasPodsToInspect is true for a workload that is not ready, though its controller has seen its spec.
// With no readiness probe, a workload is also ready for a moment between two crashes.
func hasPodsToInspect(in Inspection) bool {
	return (in.Readiness.State != Ready || in.LastReason == CrashLoop) && ObservedGeneration(in.Live) >= in.Live.GetGeneration()
}

// inspectPods names the first pod that cannot start, or cannot be made.
func inspectPods(ctx context.Context, in Inspection) (Finding, error) {
	pods, err := podsOf(ctx, in)
	if apierrors.IsForbidden(err) {
		return Finding{Readiness: withoutRight(in.Readiness, "list pods")}, nil
	}
	if err != nil {
		return Finding{Readiness: in.Readiness}, err
	}
	readiness, err := explainPods(ctx, in, pods)
	return Finding{Readiness: readiness}, err
}

// podsOf leaves out those of another workload that the selector matches too.
func podsOf(ctx context.Context, in Inspection) ([]corev1.Pod, error) {
	fields, _ := content.Of(in.Live) // It was decoded from JSON.
	pods, err := listPods(ctx, in.Server, in.Namespace, decode[metav1.LabelSelector](content.AsMap(content.Field(fields, "spec", "selector"))))
	return slices.DeleteFunc(pods, func(pod corev1.Pod) bool {
		owner := metav1.GetControllerOf(&pod)
		if owner == nil || owner.UID == in.Live.GetUID() {
			return false
		}
		// A ReplicaSet is named by its Deployment and a hash. The first part is cut if the whole is too long.
		deployment := strings.TrimSuffix(owner.Name, "-"+pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
		isCut := len(owner.Name) == validation.DNS1123SubdomainMaxLength && strings.HasPrefix(in.Name, deployment)
		return in.GVK.Kind != "Deployment" || deployment != in.Name && !isCut
	}), err
}

// explainPods returns a workload's readiness, with the cause that its pods or Events show.
func explainPods(ctx context.Context, in Inspection, pods []corev1.Pod) (Readiness, error) {
	cause, err := causeAmong(ctx, in, pods)
	switch {
	case apierrors.IsForbidden(err):
		return withoutRight(in.Readiness, "list events"), nil
	case cause.State != Failed:
		return in.Readiness, err
	case in.Readiness.State == Failed:
		return failed(in.Readiness.Words + " It is not ready: " + cause.Words), nil
	}
	cause.Words = "is not ready: " + cause.Words
	return cause, nil
}

func causeAmong(ctx context.Context, in Inspection, all []corev1.Pod) (Readiness, error) {
	pods := slices.DeleteFunc(slices.Clone(all), func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	for i := range pods {
		if cause := whyCannotStart(&pods[i]); cause.State == Failed {
			return cause, nil
		}
	}
	if in.Readiness.State != InProgress {
		return Readiness{}, nil
	}

	// Only the pod that has waited longest is asked about, so that a large rollout costs no more than a small one.
	waiting := slices.DeleteFunc(pods, func(pod corev1.Pod) bool { return hasStarted(&pod) || len(containersOf(&pod)) == 0 })
	if len(waiting) > 0 {
		oldest := slices.MinFunc(waiting, func(a, b corev1.Pod) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		event, err := latestWarning(ctx, in.Server, &oldest, setupFailures...)
		if event == nil {
			return Readiness{}, err
		}
		return Readiness{State: Failed, Reason: event.Reason, Words: "Pod " + oldest.Name + " waits for its volumes or its network: " + event.Note}, nil
	}
	if !lacksPods(in, len(all)) {
		return Readiness{}, nil
	}
	event, err := latestWarning(ctx, in.Server, in.Live, failedCreate)
	if event == nil {
		return Readiness{}, err
	}
	return Readiness{State: Failed, Reason: failedCreate, Words: event.Note}, nil
}

// lacksPods is false for a Deployment, whose own status says why it has too few.
func lacksPods(in Inspection, count int) bool {
	fields, _ := content.Of(in.Live) // It was decoded from JSON.
	for _, path := range []Path{replicas, "status desiredNumberScheduled"} {
		if wanted, isSet := content.Field(fields, path.Names()...).(int64); isSet {
			return int64(count) < wanted && in.GVK.Kind != "Deployment"
		}
	}
	return false
}

func withoutRight(readiness Readiness, right string) Readiness {
	if readiness.State != Ready {
		readiness.Words += " (the operator may not " + right + ", to say why)"
	}
	return readiness
}

// MayPass reports whether a failure often ends by itself: a cluster autoscaler may be adding a node, or a volume may be on its way from another.
func (r Readiness) MayPass() bool {
	return r.Reason == corev1.PodReasonUnschedulable || slices.Contains(setupFailures, r.Reason)
}
