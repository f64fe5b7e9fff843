package simulation

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kubebuilderssa/kubebuilder-ssa/pkg/apply"
)

var _ = addInvariant("A failover and a scale-up wait for nothing but a hold", invariant{
	atRest: func(w *world) error {
		for _, db := range w.databases() {
			if w.operator.build.has("fails") || isHeld(db.ObjectMeta) || db.Name == releaseName {
				continue
			}
			if err := w.checkScaleUp(db); err != nil {
				return err
			}
			if err := w.checkFailover(db); err != nil {
				return err
			}
		}
		return nil
	},
})

func isHeld(obj metav1.ObjectMeta) bool { return metav1.HasAnnotation(obj, apply.HoldAnnotation) }

func (w *world) isRefused(resource string) (isRefused bool) {
	n := w.operator.network
	n.locked(func() { isRefused = n.refusal.resource == resource })
	return isRefused
}

func (w *world) checkScaleUp(db database) error {
	set := &appsv1.StatefulSet{}
	if !w.read(db.Name, set) || isHeld(set.ObjectMeta) || w.isRefused("statefulsets") || int64(*set.Spec.Replicas) >= db.Spec.Replicas {
		return nil
	}
	return fmt.Errorf("StatefulSet %s has %d replicas, and should have %d", db.Name, *set.Spec.Replicas, db.Spec.Replicas)
}

func (w *world) checkFailover(db database) error {
	service, pod := &corev1.Service{}, &corev1.Pod{}
	primary := db.Name + "-" + db.Annotations["primary"]
	if db.Spec.Port == nil || w.isRefused("services") || !w.read(db.Name, service) || !w.read(primary, pod) || readySince(pod).IsZero() {
		return nil
	}
	if isUnmarked(service) {
		return nil
	}
	if selected := service.Spec.Selector[appsv1.StatefulSetPodNameLabel]; selected != primary {
		return fmt.Errorf("the Service %s selects the pod %q, and should select %s", db.Name, selected, primary)
	}
	return nil
}
