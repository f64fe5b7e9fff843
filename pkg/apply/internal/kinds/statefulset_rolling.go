package kinds

import (
	"context"
	"encoding/json"
	"math"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/content"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/ownership"
	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply/internal/trace"
)

// Under apply.RollPods, Kubernetes replaces no pod of a StatefulSet, and is never given a lower count at once.
// The stored count is sent in the place of a lower one, an annotation holds that, and the operator takes one member at a time.

// Rolling is set for a StatefulSet whose pods the operator rolls.
type Rolling struct {
	// statedCount is beyond any count if the builder leaves that to an autoscaler.
	statedCount int32
}

// NewRolling takes the desired state as the builder has stated it.
func NewRolling(stated []byte) *Rolling {
	var set struct{ Spec struct{ Replicas *int32 } }
	_ = json.Unmarshal(stated, &set) // The write path names a fault in it.
	return &Rolling{statedCount: ptr.Deref(set.Spec.Replicas, math.MaxInt32)}
}

// isInEffect is false while the change that brings RollPods still waits. The pods are then rolled as before.
func (r *Rolling) isInEffect(set *appsv1.StatefulSet) bool {
	isOnDelete := set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType
	return r != nil && isOnDelete && set.Annotations[ownership.RolledByAnnotation] != ""
}

// finalCount is where a scale-down ends. The stated count may still wait for an upgrade, and the annotation may be
// left from before a scale-up that did not wait. So a member goes only if both say so.
func (r *Rolling) finalCount(set *appsv1.StatefulSet) int32 {
	annotated, err := strconv.ParseInt(set.Annotations[ownership.ScaleDownAnnotation], 10, 32)
	if err != nil {
		return math.MaxInt32
	}
	return max(int32(annotated), r.statedCount, 0)
}

// IsUnfinished reports whether a StatefulSet has a pod to replace or a member to remove, or may have once its controller has seen it.
func (r *Rolling) IsUnfinished(live client.Object) bool {
	set := typedAs[appsv1.StatefulSet](live)
	if !r.isInEffect(set) {
		return false
	}
	count, status := ptr.Deref(set.Spec.Replicas, 1), set.Status
	isUnseen := set.Generation > 1 && status.ObservedGeneration < set.Generation
	return isUnseen || status.UpdatedReplicas < status.Replicas || status.Replicas > count || r.finalCount(set) < count
}

func leaveRolloutToOperator(_ context.Context, c Draft) error {
	spec := content.AsMap(c.Desired.Object["spec"])
	if !c.RollsPods || spec == nil {
		return nil
	}
	spec["updateStrategy"] = content.Map{"type": string(appsv1.OnDeleteStatefulSetStrategyType)}
	return unstructured.SetNestedField(c.Desired.Object, "operator", "metadata", "annotations", ownership.RolledByAnnotation)
}

// holdCount leaves an invalid count for the server to name. A diff shows the count at which the steps end.
func holdCount(ctx context.Context, c Draft) error {
	wanted, isStated := content.Field(c.Desired.Object, replicas.Names()...).(int64)
	if !c.RollsPods || !isStated || wanted < 0 || trace.IsActive(ctx) {
		return nil
	}
	stored, _ := content.Field(c.Stored, replicas.Names()...).(int64)
	if c.Live == nil { // It may take the place of one that has left its pods running.
		var err error
		if stored, err = runningCount(ctx, c, hasNoController); err != nil {
			return err
		}
	}
	if wanted >= stored {
		return nil
	}
	content.AsMap(c.Desired.Object["spec"])["replicas"] = stored
	return unstructured.SetNestedField(c.Desired.Object, strconv.FormatInt(wanted, 10), "metadata", "annotations", ownership.ScaleDownAnnotation)
}

func hasNoController(pod *corev1.Pod) bool { return metav1.GetControllerOf(pod) == nil }
