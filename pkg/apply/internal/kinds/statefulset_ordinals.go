package kinds

import (
	"context"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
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

// runningCount returns the count that a new StatefulSet needs to keep some of the pods that it selects.
func runningCount(ctx context.Context, c Draft, isKept func(*corev1.Pod) bool) (count int64, err error) {
	set := decode[appsv1.StatefulSet](c.Desired.Object)
	pods, err := listPods(ctx, c.Server, c.Namespace, set.Spec.Selector)
	for _, pod := range pods {
		if pod.DeletionTimestamp == nil && isKept(&pod) {
			count = max(count, int64(indexOf(set, &pod))+1)
		}
	}
	return count, ignoreForbidden(err)
}
