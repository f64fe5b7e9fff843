package kinds

import (
	"context"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/failure"
)

func init() {
	register("apps", "StatefulSet", Kind{
		Adjust: keepRunningCount, Obstacles: workloadObstacles, Replace: replaceStatefulSet, Readiness: judging(statefulSetReadiness),
	})
}

// keepRunningCount gives a new StatefulSet the count of the pods that an old one has left for it.
// With the default of one it would delete the others, and by its retention policy, their claims.
func keepRunningCount(ctx context.Context, c Child) error {
	set := decode[appsv1.StatefulSet](c.Desired.Object)
	if c.Live != nil || set.Spec.Replicas != nil {
		return nil
	}
	pods, err := listPods(ctx, c.Server, c.Namespace, set.Spec.Selector)
	if apierrors.IsForbidden(err) {
		return nil
	}
	first, count := int64(ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start), int64(0)
	for _, pod := range pods {
		if ordinal, err := strconv.ParseInt(strings.TrimPrefix(pod.Name, c.Name+"-"), 10, 32); err == nil && pod.DeletionTimestamp == nil {
			count = max(count, ordinal-first+1)
		}
	}
	if count > 0 {
		content.AsMap(c.Desired.Object["spec"])["replicas"] = count
	}
	return err
}

// replaceStatefulSet leaves the pods running, for the new StatefulSet to adopt. Pods that it
// does not select would keep their names from it.
func replaceStatefulSet(_ context.Context, c Child) (metav1.DeletionPropagation, error) {
	desired, live := decode[appsv1.StatefulSet](c.Desired.Object), decode[appsv1.StatefulSet](c.Stored)
	selector, err := metav1.LabelSelectorAsSelector(desired.Spec.Selector)
	switch status := live.Status; {
	case err != nil || !selector.Matches(labels.Set(live.Spec.Template.Labels)):
		return "", failure.Errorf(failure.Invalid,
			"is not replaced, as its pods would not match the new selector; roll out the labels in its template first")
	case !equality.Semantic.DeepEqual(desired.Spec.Selector, live.Spec.Selector) &&
		(status.ObservedGeneration != live.Generation || status.UpdatedReplicas != status.Replicas):
		return "", failure.Errorf(failure.Waiting, "is replaced for its new selector once all its pods have the current template")
	}
	return metav1.DeletePropagationOrphan, nil
}

func statefulSetReadiness(obj *appsv1.StatefulSet) Readiness {
	status, wanted, strategy := obj.Status, ptr.Deref(obj.Spec.Replicas, 1), obj.Spec.UpdateStrategy
	toUpdate := wanted
	if strategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		toUpdate = 0
	} else if strategy.RollingUpdate != nil {
		toUpdate -= ptr.Deref(strategy.RollingUpdate.Partition, 0)
	}
	return rolledOut(status.ObservedGeneration >= obj.Generation && status.AvailableReplicas >= wanted &&
		status.UpdatedReplicas >= toUpdate, "")
}
