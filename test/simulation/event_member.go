package simulation

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A member stops being ready, as when its node is cut off. At the end of the history it is replaced.
var _ = addEvent("lose-member", event{
	weight: 2, hasParent: true, choices: []string{"0", "1"},
	run: func(w *world, parent, member string) error {
		name := parent + "-" + member
		w.repairs = append(w.repairs, func() error { return w.delete(object("Pod", name)) })
		patch := client.RawPatch(types.MergePatchType, []byte(`{"status": {"conditions": [{"type": "Ready", "status": "False"}]}}`))
		return client.IgnoreNotFound(w.admin.Status().Patch(ctx, object("Pod", name), patch))
	},
})

var _ = addEvent("replace-member", event{
	weight: 1, hasParent: true, choices: []string{"0", "1"},
	run: func(w *world, parent, member string) error { return w.delete(object("Pod", parent+"-"+member)) },
})

// The sidecar of each member starts to crash, while its main container works. At the end of the history the pods are replaced.
var _ = addEvent("crash-sidecars", event{
	weight: 2, hasParent: true,
	run: func(w *world, parent, _ string) error {
		for _, pod := range w.membersOf(parent) {
			w.repairs = append(w.repairs, func() error { return w.delete(object("Pod", pod.Name)) })
			if !readySince(&pod).IsZero() {
				w.crashSidecar(&pod)
			}
		}
		return nil
	},
})

// crashSidecar does nothing to a pod that has changed since it was read.
func (w *world) crashSidecar(pod *corev1.Pod) {
	pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionFalse}}
	exporter := &pod.Status.ContainerStatuses[1]
	exporter.Ready = false
	exporter.State = corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
	_ = w.admin.Status().Update(ctx, pod)
}
