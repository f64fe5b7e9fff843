package kinds

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/server"
)

func firstOrdinal(set *appsv1.StatefulSet) int32 {
	return ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start
}

// indexOf returns a pod's place in its StatefulSet, from zero, or a negative number for a pod of another name.
func indexOf(set *appsv1.StatefulSet, pod *corev1.Pod) int32 {
	ordinal, err := strconv.ParseInt(strings.TrimPrefix(pod.Name, set.Name+"-"), 10, 32)
	if err != nil {
		return -1
	}
	return int32(ordinal) - firstOrdinal(set)
}

// findStuckPod has a pod deleted that keeps a rollout from going on. The StatefulSet controller waits for every
// pod to be ready before it updates any, so it never replaces one whose old template cannot start.
func findStuckPod(ctx context.Context, in Inspection, set *appsv1.StatefulSet, found *Finding) error {
	if !hasPodsToInspect(in) {
		return nil
	}
	readiness, pods, err := podsOf(ctx, in)
	found.Readiness = readiness
	pod := stuckPod(set, pods)
	if pod == nil {
		return err
	}
	target := server.Target{GVK: corev1.SchemeGroupVersion.WithKind("Pod"), NamespacedName: client.ObjectKeyFromObject(pod)}
	found.Repairs = append(found.Repairs, Repair{
		To: server.Object{Target: target, Live: pod}, Step: server.Delete{},
		EventReason: "PodDeleted", EventNote: "deleted an outdated pod, so that it gets the current template: " + whyCannotStart(pod).Words,
		Refused: func(before Readiness, _ error) Readiness {
			before.Words += fmt.Sprintf(" (delete Pod %s, so that it gets the current template; the operator may not delete pods)", pod.Name)
			return before
		},
	})
	return nil
}

// stuckPod returns the first pod that is outdated and cannot start, once those before it have started.
// A pod that runs and is merely not ready may be replaying its log, and is never chosen.
func stuckPod(set *appsv1.StatefulSet, pods []corev1.Pod) *corev1.Pod {
	strategy := set.Spec.UpdateStrategy
	if strategy.Type != appsv1.RollingUpdateStatefulSetStrategyType {
		return nil
	}
	// The controller makes the pods before this place again from the old template.
	firstUpdated := set.Status.CurrentReplicas - 1
	if strategy.RollingUpdate != nil {
		firstUpdated = ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	for index := range ptr.Deref(set.Spec.Replicas, 1) {
		i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return indexOf(set, &pod) == index && metav1.IsControlledBy(&pod, set) })
		if i < 0 || pods[i].DeletionTimestamp != nil {
			return nil
		}
		pod := &pods[i]
		isOutdated, cannotStart := pod.Labels[appsv1.StatefulSetRevisionLabel] != set.Status.UpdateRevision, whyCannotStart(pod).State == Failed
		if isOutdated && cannotStart && index >= firstUpdated && !isRecovering(pod) {
			return pod
		} else if !isOutdated && (cannotStart || !hasStarted(pod)) {
			return nil
		}
	}
	return nil
}

// isRecovering reports whether a pod's first container, which is the main one by convention, runs and is not ready.
func isRecovering(pod *corev1.Pod) bool {
	return slices.ContainsFunc(pod.Status.ContainerStatuses, func(c corev1.ContainerStatus) bool {
		return c.Name == pod.Spec.Containers[0].Name && c.State.Running != nil && !c.Ready
	})
}
